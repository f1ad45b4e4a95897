// Decides whose fault a compile error is. A log's text can only suggest that the tools or a missing
// #include are to blame. Here that must be shown, and otherwise the error is a mistake at the
// user's line. The proof for the tools is that the same headers fail with none of the user's code.
#pragma once

#include "inspect/includes.hpp"

namespace torchmend {

// Only the first error of a step is worth a proof: it alone can select a repair.
void settle_blame(Machine& machine, const Plan& plan, const Step& step, Includes& includes,
                  Diagnostic& error, bool is_first);

// Makes it a `source-error`, in the compiler's own words.
void blame_source(Diagnostic& error);

}  // namespace torchmend
