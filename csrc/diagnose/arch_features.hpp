// Knows the first GPU architecture that supports each CUDA feature, so that an "undefined"
// intrinsic can be reported as a target that is too old. The number 53 stands for sm_53.
#pragma once

#include <string_view>

#include "model/diagnostic.hpp"

namespace torchmend {

// The lowest architecture that would cure an arch-too-old diagnostic; 0 if it is not known.
int least_architecture(const Diagnostic& diagnostic);

// For an intrinsic, a namespace or a PTX instruction; 0 if it is not known.
int architecture_for(std::string_view feature);

// For an atomic function whose first argument has the type `pointer`; 0 if the overload exists on
// every architecture or on none.
int architecture_for_atomic(std::string_view function, std::string_view pointer);

// Makes `diagnostic` an arch-too-old that names `least`. Returns true.
bool name_needed_architecture(std::string_view feature, int least, Diagnostic& diagnostic);

// Says that an intrinsic of the processor needs `features`, which may be unknown. Returns true.
bool name_instruction_set(std::string_view intrinsic, std::string_view features,
                          Diagnostic& diagnostic);

// For an instruction that only one generation's own target has, such as sm_90a, its number; else 0.
int exact_architecture(const Diagnostic& diagnostic);

}  // namespace torchmend
