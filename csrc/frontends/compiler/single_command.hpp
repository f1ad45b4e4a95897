// Applies the fixes that suit a command which is seen alone, without the rest of its build.
#pragma once

#include "engine/repair_loop.hpp"

namespace torchmend {

// Only faults of the machine are repaired. Inductor tries out instruction sets by compiling, and
// such a probe must be allowed to fail.
FrontEnd generated_command();

// It takes any fix but another toolkit, whose objects would not match the build's other ones.
FrontEnd projects_command();

}  // namespace torchmend
