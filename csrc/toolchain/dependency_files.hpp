// Makes compilers and linkers list the files that they read, and parses those lists for the cache's
// manifests. Old linkers have no such option, so a probe asks first.
#pragma once

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Sets the step's depfile, unless its tool cannot or may not write one.
void ask_for_dependencies(Machine& machine, const Plan& plan, Step& step);
// Nothing if the tool has written no list.
std::optional<Strings> dependencies_of(System& system, const Plan& plan, const Step& step);

// True if the user's flags ask for a dependency file of their own. This and has_side_files() take a
// step's flat_options(). If either is true, the step's outputs can be neither moved nor cached.
bool has_own_depfile(const Step& step, const Options& options);
// True if a flag makes the compiler write, or later read, a file beside its object: coverage,
// profiles, split debug information, a listing.
bool has_side_files(const Options& options);
// True if every option is known to write nothing but the step's output. A guess needs that.
bool has_only_known_outputs(const Options& options);

}  // namespace torchmend
