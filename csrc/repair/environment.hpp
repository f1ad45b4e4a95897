// Checks and repairs for a whole command, whose compile commands torchmend does not see. Its plan
// has no steps, and all that a repair can change is the plan's environment variables.
#pragma once

#include "preflight/preflight.hpp"
#include "repair/repair.hpp"

namespace torchmend {

// Finds the variables that no build could use as they stand.
Findings check_environment(const CheckInput& input);

std::optional<Remedy> find_environment_remedy(const Case& problem);

}  // namespace torchmend
