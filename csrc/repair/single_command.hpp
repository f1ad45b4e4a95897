// Which repairs suit a command that is seen alone, without the rest of its build.
#pragma once

#include "repair/repair.hpp"

namespace torchmend {

// Only faults of the machine are repaired. Inductor tries out instruction sets by compiling, and
// such a probe must be allowed to fail.
std::optional<Remedy> find_remedy_for_generated_code(const Case& problem);

// Any repair but another toolkit, whose objects would not match the build's other ones.
std::optional<Remedy> find_remedy_for_one_file(const Case& problem);

}  // namespace torchmend
