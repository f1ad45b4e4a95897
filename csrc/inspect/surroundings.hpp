// Finds the causes that a tool reports as something else: a folder that hides the right headers, a
// variable with which the tool cannot work, and a source that is saved as UTF-16.
#pragma once

#include <optional>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// `first` is the first error in the step's `output`. A failure to load has no step.
std::optional<Diagnostic> cause_in_surroundings(Machine& machine, const Plan& plan,
                                                std::optional<std::size_t> step,
                                                std::string_view output, const Diagnostic& first);

}  // namespace torchmend
