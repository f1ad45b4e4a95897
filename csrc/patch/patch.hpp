// `torchmend patch`: the source edits that make a build's repairs permanent. A build records them
// by comparing the commands that torch wrote with the ones that ran, and the command reads them.
#pragma once

#include <string>
#include <vector>

#include "model/plan.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Does nothing unless one of `repairs` was applied.
void record_patch(Machine& machine, const Request& request, const Plan& captured,
                  const Plan& repaired, const Repairs& repairs);

struct FileChange {
  std::string path;  // relative to the working directory
  std::string before;
  std::string after;
};

struct Patch {
  std::vector<FileChange> changes;
  Strings remarks;  // what could not be ported, or why there are no changes
};

// For the project that was built last, preferring one in the working directory. With a `name`,
// for that extension or package alone.
Patch find_patch(Machine& machine, const std::string& name);

}  // namespace torchmend
