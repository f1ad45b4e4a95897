// Turns torch's build.ninja, or the commands of setuptools, into a Plan.
//
// Backticks and variables in build.ninja are expanded here, so that checks and cache keys see what
// the compiler will see. Anything that is not understood throws, and the build is left to torch.
#pragma once

#include "model/plan.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Throws Unrecognised. Adds a refusal to the request if torch's quoting has mangled a path.
Plan capture(Request& request, Machine& machine);

}  // namespace torchmend
