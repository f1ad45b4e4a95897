// Finds the GPU architectures that the user has, as opposed to those that a project asks for. Some
// setup scripts overwrite TORCH_CUDA_ARCH_LIST. The user's own value is then read from the
// process's original environment, and the advice is to edit the script, since exporting cannot
// help.
#pragma once

#include <string>

#include "model/architecture.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// "setup.py:12", where the script overwrites the variable; "" if it does not.
std::string place_overwriting_list(const Request& request);
// The list as the user exported it; empty if there is none.
Archs listed_archs(Machine& machine, const Request& request);
// That list, else the visible GPUs.
Archs user_archs(Machine& machine, const Request& request);
// The visible GPUs, with PTX for the newest.
Archs visible_archs(Machine& machine);
// How to set the list for good: the export, or the edit of a script that overwrites it.
std::string advise_list(const Request& request, const Archs& archs);

}  // namespace torchmend
