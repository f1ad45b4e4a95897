// Finds the relative paths in flags that were meant to start at the program's working folder. ninja
// runs the tools in the build folder, where those paths lead nowhere.
#pragma once

#include <string>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// The absolute path that was meant, if the option's own leads nowhere and that one exists; else "".
std::string meant_path(Machine& machine, const Plan& plan, const Step& step, const Option& option);

}  // namespace torchmend
