// Names and headers that torch or CUDA once had, and what to write in their place.
#pragma once

#include <string_view>

#include "model/diagnostic.hpp"

namespace torchmend {

// The new name, only if -DOLD=NEW means exactly what the old one did; else "".
std::string_view pure_rename_of(std::string_view name);

// If `name` was removed, sets the code, subject, message and help, and returns true.
bool explain_removed_api(std::string_view name, Diagnostic& diagnostic);

}  // namespace torchmend
