// Records which files each failed step depended on. A failure, or a repair for it, may be reused
// only while those files are unchanged, because a result must not depend on what was built before.
#pragma once

#include "cache/change_watch.hpp"
#include "engine/attempt.hpp"
#include "model/plan.hpp"

namespace torchmend {

// Fills in the inputs of each failure. Returns one that changed during the attempt, which makes the
// failures unreliable, or else "". `has_depfiles` says that any dependency file is from this
// attempt, and lists all headers.
std::string attach_inputs(Machine& machine, const Plan& plan, ChangeWatch& watch, Attempt& attempt,
                          bool has_depfiles);

}  // namespace torchmend
