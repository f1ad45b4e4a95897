// Cuts a project's own list of GPU architectures down to those that the user wants. Many projects
// name every architecture that they support, and ignore TORCH_CUDA_ARCH_LIST. Each wanted GPU still
// gets the very code that the driver would have picked from the whole list.
#pragma once

#include <string>

#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Removes whole -gencode flags from the plan's steps, and adds none. Returns the line that tells
// the user, or "" if nothing was removed.
std::string keep_wanted_architectures(Machine& machine, const Request& request, Plan& plan);

// The setting under which fewer architectures would be built, if the user has named none; else "".
std::string quicker_setting(Machine& machine, const Request& request, const Plan& plan);

}  // namespace torchmend
