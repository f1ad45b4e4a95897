// Has compilers and linkers list the files that they read.
#pragma once

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Sets the step's depfile, unless its tool cannot or may not write one.
void ask_for_dependencies(Machine& machine, const Plan& plan, Step& step);
// Nothing if the tool has written no list.
std::optional<Strings> dependencies_of(System& system, const Plan& plan, const Step& step);

// Both take a step's flat options. A build for which either holds can be neither moved nor cached.
bool has_own_depfile(const Step& step, const Options& options);
// True if a flag makes the compiler write, or later read, a file beside its object: coverage,
// profiles, split debug information, a listing.
bool has_side_files(const Options& options);

}  // namespace torchmend
