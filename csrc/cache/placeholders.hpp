// Swaps folders for placeholders in keys and entries, so that a build in other folders finds them.
#pragma once

#include <string>
#include <vector>

#include "sys/system.hpp"
#include "util/rows.hpp"

namespace torchmend {

class Placeholders {
 public:
  struct Folder {
    std::string path;
    std::string placeholder;
    std::string shown_as;  // what takes the path's place in an object's __FILE__
  };

  // Also adds the folder's real path, as tools print either. The innermost folder of a path gets
  // replaced, and of two equal ones the first.
  void add(System& system, const std::string& folder, const std::string& name,
           const std::string& shown_as = ".");

  const std::vector<Folder>& folders() const { return folders_; }
  bool holds(std::string_view path) const;

  std::string with_placeholders(std::string text) const;
  Rows with_placeholders(Rows rows) const;
  Rows with_paths(Rows rows) const;

 private:
  std::vector<Folder> folders_;  // the longest path first
  std::vector<Folder> given_;    // without the real paths
};

}  // namespace torchmend
