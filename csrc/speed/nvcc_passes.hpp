// Runs the passes of one nvcc compile side by side.
//
// nvcc parses a file once for the host and once for each architecture, one after the other, though
// none needs the other's result. `nvcc --dryrun` prints those commands, and they are run from here
// in the order that their files demand.
#pragma once

#include "speed/compilation.hpp"

namespace torchmend {

// Runs the nvcc command `argv` with up to `threads` passes at once. A compile that is short, or
// whose passes are not all known, is left to nvcc and its own --threads. `how` says which it was.
Exit run_nvcc(const Compilation& compilation, const Strings& argv, const Environment& changes,
              int threads, std::string& how);

}  // namespace torchmend
