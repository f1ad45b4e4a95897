// Works with the user's ccache or sccache. torchmend has a local cache of its own, so it adds one
// of them only for its remote storage, which other machines can fill.
#pragma once

#include <functional>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Puts ccache or sccache before the compiler if the user has given it remote storage, unless the
// command has a launcher already, or its result depends on something that the tool does not hash.
// `notice` is told once if the tool does not work. Returns whether the step has changed.
bool use_remote_compiler_cache(Machine& machine, const Plan& plan, Step& step,
                               const std::function<void(std::string_view)>& notice);

// sccache's server outlives the compile that starts it, and keeps using that compile's TMPDIR. So
// it must be running before a probe or a guess is given a TMPDIR that is then deleted.
void start_sccache_server(Machine& machine, const Plan& plan);

// Nothing if there is no ccache, or it has no such setting.
std::optional<std::string> ccache_setting(Machine& machine, const std::string& name);

}  // namespace torchmend
