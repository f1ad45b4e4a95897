// Checks that clients make through torch before any build exists.
#pragma once

#include <string>

#include "model/report.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// For when ninja is not on PATH.
Report require_ninja(Machine& machine);
// For when CUDA_HOME is None and a path under it is needed after all. Sets `root` on success.
Report require_toolkit(Machine& machine, std::string& root);

}  // namespace torchmend
