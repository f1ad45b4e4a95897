// The order in which the ways of compiling a file are tried. At most one attempt is thrown away.
#pragma once

#include "speed/compilation.hpp"
#include "speed/launcher_config.hpp"

namespace torchmend {

// Sets `route` to the way that was taken, and why, in words.
Exit compile_fastest(const Compilation& compilation, const LauncherConfig& config,
                     std::string& route);

// compile_fastest() starts another launcher with this task, which calls make_header().
constexpr std::string_view kMakeHeader = "--make-header";
Exit make_header(const Compilation& compilation);

}  // namespace torchmend
