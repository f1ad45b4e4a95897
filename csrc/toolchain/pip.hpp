// Words the command that installs a Python package into the context's environment.
#pragma once

#include <string>

#include "toolchain/machine.hpp"

namespace torchmend {

// With pip, or with uv where the environment has no pip.
std::string pip_command(Machine& machine, const std::string& requirement);

// Names the installed torch. Beside a package that depends on torch, it keeps the installer from
// replacing that torch.
std::string installed_torch_requirement(Machine& machine);

}  // namespace torchmend
