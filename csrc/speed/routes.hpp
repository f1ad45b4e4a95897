// Chooses how the launcher compiles a file: with narrowed headers if it can, and else with the full
// ones. A failure of narrowing is remembered, so that later builds skip the attempt.
#pragma once

#include "speed/compilation.hpp"
#include "speed/launcher_config.hpp"

namespace torchmend {

// Sets `route` to the way that was taken, and why, in words.
Exit compile_fastest(const Compilation& compilation, const LauncherConfig& config,
                     std::string& route);

}  // namespace torchmend
