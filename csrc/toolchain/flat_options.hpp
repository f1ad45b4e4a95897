// Every option that any tool of a step sees, however it gets there: through a response file,
// nvcc's variables, or a flag such as -Wl, or -Xcompiler that hands it on.
#pragma once

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct FlatOptions {
  Options options;  // their positions mean nothing
  Strings files;    // existing files that they name and read, other than the step's own inputs
};

FlatOptions flat_options(Machine& machine, const Plan& plan, const Step& step);

}  // namespace torchmend
