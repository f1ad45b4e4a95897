// Lists every option that any tool of a step sees, including those in response files, in nvcc's
// variables, and behind flags such as -Wl, or -Xcompiler. The cache needs them all, because an
// input may be named in any of these places.
#pragma once

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// The `at` fields of the result are not indices into the step's command.
Options flat_options(Machine& machine, const Plan& plan, const Step& step);
// The existing files that those options name, other than the step's own inputs and outputs.
Strings files_named_in_flags(Machine& machine, const Plan& plan, const Step& step);

// True for a script or another program that stands in a compiler's place, and may add flags.
bool is_wrapper(System& system, const std::string& program);

// The wrapper that stands in for a step's compiler. Both fields are empty for a plain compiler.
struct CompilerWrapper {
  Strings command;    // the words that start it
  Strings variables;  // the environment variables that it may read
};

CompilerWrapper compiler_wrapper(Machine& machine, const Plan& plan, const Step& step);

}  // namespace torchmend
