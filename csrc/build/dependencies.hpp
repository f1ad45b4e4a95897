// Has compilers and linkers list the files that they read.
#pragma once

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Sets the step's depfile, unless its linker is too old to write one.
void ask_for_dependencies(Machine& machine, Step& step);
// Throws Unrecognised if a compiler has ignored the request.
Strings dependencies_of(System& system, const Step& step);

// True if a flag makes the compiler write, or later read, a file beside its object: coverage,
// profiles, split debug information. Such a build can be neither moved nor cached.
bool has_side_files(const Step& step);

}  // namespace torchmend
