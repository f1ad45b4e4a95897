// Works with the user's ccache or sccache. torchmend has a local cache of its own, so it adds one
// of them only for its remote storage, which other machines can fill.
#pragma once

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Puts ccache or sccache before the compiler if the user has given it remote storage, unless the
// command has a launcher already. A local one would only repeat torchmend's own cache.
void use_remote_compiler_cache(Machine& machine, Step& step);

// Nothing if there is no ccache, or it has no such setting.
std::optional<std::string> ccache_setting(Machine& machine, const std::string& name);

}  // namespace torchmend
