// Finds the folders that differ between two users who compile the same thing: the project, torch,
// the toolkit, the compiler and Python. A shared cache leaves them out of its keys and objects.
#pragma once

#include "cache/placeholders.hpp"
#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Starts the name of a file in torch's build folder that holds its own digest.
constexpr std::string_view kHashedPrefix = ".pin-";

// `project` is the folder of a setup.py, or "".
Placeholders movable_folders(Machine& machine, const Plan& plan, const std::string& project);

// True for a source that torchmend wrote. Its placeholder stands for its text.
bool is_generated(Machine& machine, const std::string& source);

}  // namespace torchmend
