// Knows the names and headers that torch or CUDA has removed, and what to write in their place. A
// name that is not listed is never reported as removed.
#pragma once

#include <string_view>

#include "model/diagnostic.hpp"

namespace torchmend {

// If `name` was removed, sets the code, subject, message and help, and returns true.
bool explain_removed_api(std::string_view name, Diagnostic& diagnostic);
// The same for a name that is known to have been removed, from torch or else from CUDA.
void describe_removal(std::string_view name, bool is_torch, Diagnostic& diagnostic);

}  // namespace torchmend
