// Every option that any tool of a step sees, however it gets there: through a response file,
// nvcc's variables, or a flag such as -Wl, or -Xcompiler that hands it on.
#pragma once

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Their positions mean nothing.
Options flat_options(Machine& machine, const Plan& plan, const Step& step);
// The existing files that those options name, other than the step's own inputs and outputs.
Strings files_named_in_flags(Machine& machine, const Plan& plan, const Step& step);
// The variables that a wrapper script in the compiler's place may read.
Strings wrapper_variables(Machine& machine, const Plan& plan, const Step& step);

}  // namespace torchmend
