// Finds out whether a tool fails because of a variable, or of a compiler cache in front of it. The
// failed command is run on an empty program, as it is and with the suspects out of the way, so no
// tool's message need be known.
#pragma once

#include <optional>
#include <string>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// The least change with which the tool works.
struct VariableFault {
  Diagnostic cause;
  Environment variables;  // "" unsets one
  bool drops_launcher = false;
  Grade grade = Grade::safe;
  std::string description;
  std::string permanent_fix;
};

// `seen` is what the failure looked like, which narrows the suspects. With no step, ninja is tried.
// It starts no process if there is no suspect.
std::optional<VariableFault> find_variable_fault(Machine& machine, const Plan& plan,
                                                 std::optional<std::size_t> step, Code seen);

// nvcc puts NVCC_APPEND_FLAGS last, so a -std flag there overrides the step's. Nothing unless it
// names another standard. That it is the cause of an error is still to be shown.
std::optional<VariableFault> find_overridden_standard(Machine& machine, const Plan& plan,
                                                      const Step& step);

// Takes ccache or its like from the front of the command. False if there is none.
bool drop_launcher(Step& step);

}  // namespace torchmend
