// Tells from a source's text whether it includes torch, whose headers make a compile many times as
// long. No preprocessor runs, so the answer is a guess. A wrong one only costs time.
#pragma once

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Looks through the headers that the source includes, the nearest first.
bool includes_torch(Machine& machine, const Plan& plan, const Step& step);

}  // namespace torchmend
