// Checks a whole command and applies fixes to it. torchmend does not see its compile commands, so
// its plan has no steps, and all that a fix can change is the plan's environment variables.
#pragma once

#include "engine/repair_loop.hpp"

namespace torchmend {

// `supplied_modules` are those that the command's builds are given already. It must outlive the
// result.
FrontEnd command_variables(const Strings& supplied_modules);

}  // namespace torchmend
