// Works out which files, programs and variables a compile or link step depends on. An input that
// cannot be determined becomes a gap in the manifest, and the result is then not reused.
// docs/cache.md lists each way in which the tools read a file.
#pragma once

#include <optional>

#include "cache/change_watch.hpp"
#include "cache/observation.hpp"

namespace torchmend {

// Records the state of the plan's sources and folders. Call it before the plan runs.
void start_watching(Machine& machine, const Plan& plan, ChangeWatch& watch);

// `listed` is what the tool's dependency file names. Without one, as after a failure, the sources
// and flags are followed instead, which finds more files than the tool has read.
Observation observe_step(Machine& machine, const Plan& plan, const Step& step,
                         const std::optional<Strings>& listed);

void observe_compile(Observation& observation, const Step& step,
                     const std::optional<Strings>& listed);
void observe_link(Observation& observation, const Step& step, const std::optional<Strings>& listed);

}  // namespace torchmend
