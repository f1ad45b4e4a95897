// Ties each failure to the files that caused it. A repair, or the failure itself, may be reused
// only while those are the same: a result must not depend on what was built before.
#pragma once

#include "cache/change_watch.hpp"
#include "engine/attempt.hpp"
#include "model/plan.hpp"

namespace torchmend {

// Call it before the plan runs.
void start_watching(Machine& machine, const Plan& plan, ChangeWatch& watch);
// Gives an input that changed during the attempt, whose failures then prove nothing; else "".
// `has_depfiles` says that any dependency file is from this attempt, and lists all headers.
std::string attach_inputs(Machine& machine, const Plan& plan, ChangeWatch& watch, Attempt& attempt,
                          bool has_depfiles);

}  // namespace torchmend
