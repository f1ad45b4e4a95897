// The object cache of setup.py builds. It works inside the launcher, so ninja and setuptools stay
// in charge of their build folder, and see a hit as a quick compile with the same output.
#pragma once

#include <functional>

#include "speed/compilation.hpp"
#include "speed/launcher_config.hpp"

namespace torchmend {

bool can_be_cached(Machine& machine, const Plan& plan, const Step& step);

// Takes the object from the cache, or else calls `compile` and keeps its object.
Exit compile_through_cache(const Compilation& compilation, const LauncherConfig& config,
                           const std::function<Exit(const Compilation&)>& compile);

}  // namespace torchmend
