// Installers and setuptools build in folders that get a new name at each install. Keys and entries
// hold a placeholder for each of them, so that the next install finds what this one stored.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"
#include "util/rows.hpp"

namespace torchmend {

// The folder of `script`, if an installer has unpacked it for one build; else "".
std::string unpacked_project(const std::string& script);

// True for a file of the packages that an installer has put in place for one isolated build.
bool is_in_build_environment(std::string_view path);

class TemporaryFolders {
 public:
  // Those that the plan names, and `project`, which is the result of unpacked_project(). A folder
  // that a macro or another flag holds is left out, since the program may use that string.
  TemporaryFolders(Machine& machine, const Plan& plan, const std::string& project = "");

  bool includes(const std::string& folder) const;
  Rows with_placeholders(Rows rows) const;
  Rows with_paths(Rows rows) const;

 private:
  std::vector<std::pair<std::string, std::string>> folders_;  // each with its placeholder
};

}  // namespace torchmend
