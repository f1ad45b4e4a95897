// Chooses how the launcher compiles a file. It tries narrowed headers under TORCHMEND_SPEED=max,
// then a precompiled header, then the unchanged command. A failed faster route falls back to a
// slower one, and a failure of narrowing is remembered so that later builds skip it.
#pragma once

#include "speed/compilation.hpp"
#include "speed/launcher_config.hpp"

namespace torchmend {

// Sets `route` to the way that was taken, and why, in words.
Exit compile_fastest(const Compilation& compilation, const LauncherConfig& config,
                     std::string& route);

// compile_fastest() starts another launcher with this task, which calls make_header().
constexpr std::string_view kMakeHeader = "--make-header";
void make_header(const Compilation& compilation, const LauncherConfig& config);

}  // namespace torchmend
