// Decides what a build under an installer may borrow from the target environment, which is the one
// that the package is being installed into. The context's Python and torch are the target's.
// python/torchmend/_run/installers carries the decisions out.
#pragma once

#include <string>

#include "model/report.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// The package that a command of a uv project is building. Its name is "" under any other command.
struct UvPackage {
  std::string name;
  bool has_static_metadata = false;
};

// The build gets the target's torch if the report has a repair. `excluded_by` describes
// the requirement, of the project or of the user's configuration, that asks for another.
Report judge_torch_loan(Machine& machine, const std::string& excluded_by, const UvPackage& package);
// For a build whose project excludes the target's torch, once that has led to a failure or to a
// package that cannot load. It gets the target's torch if the report has a repair.
Report judge_overruling(Machine& machine, const std::string& excluded_by);
// For a package that was built against the torch `built_for`, or with "" for an unknown one, and
// that does not fit the target's. It is built again if the report has a repair.
Report judge_rebuild(Machine& machine, const std::string& package, const std::string& built_for);
// For a build that declares torch, where the target has none.
Report warn_of_missing_torch(Machine& machine);
// For a build that failed for want of `module`. It is supplied if the report has a repair.
Report judge_module_loan(Machine& machine, const std::string& module, const UvPackage& package);
// What to report if the command fails after a build looked for `module` in vain.
Diagnostic missed_module(Machine& machine, const std::string& module);

}  // namespace torchmend
