// Has compilers and linkers list the files that they read.
#pragma once

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Sets the step's depfile, unless its tool cannot or may not write one.
void ask_for_dependencies(Machine& machine, Step& step);
// Nothing if the tool has written no list.
std::optional<Strings> dependencies_of(System& system, const Plan& plan, const Step& step);

// True if a flag makes the compiler write, or later read, a file beside its object: coverage,
// profiles, split debug information, a dependency file of the user's own.
// Such a build can be neither moved nor cached.
bool has_side_files(const Step& step);

}  // namespace torchmend
