// The headers that do not exist, but would be picked over the ones in use if they did.
#pragma once

#include <map>
#include <set>
#include <string>

#include "sys/system.hpp"
#include "util/records.hpp"

namespace torchmend {

class Shadows {
 public:
  // `folders` is the command's include path; relative ones are taken from `directory`.
  Shadows(System& system, std::string directory, Strings folders)
      : system_(system), directory_(std::move(directory)), folders_(std::move(folders)) {}

  // Every file that the compiler read.
  void note_use(const std::string& file);
  // The user's own files, whose quoted includes and __has_include tests count too.
  void note_text(const std::string& file);

  // "absent" rows for those of the folders that users write to.
  Records rows(const Strings& open_folders) const;

 private:
  using Names = std::set<std::string>;

  void add_absences(const std::string& folder, const Names& names, Records& rows) const;

  System& system_;
  std::string directory_;
  Strings folders_;
  Names used_;
  Names probed_;
  std::map<std::string, Names> beside_;  // an #include "x" looks beside its own file first
};

}  // namespace torchmend
