// Follows an error inside a library's header back to the user's line that led there. Compilers
// print that way around the error: gcc before it ("required from here"), clang after it ("requested
// here"), and nvcc last ("detected during"). gcc and clang also print the chain of includes.
#pragma once

#include <functional>
#include <string_view>

#include "diagnose/parse/record.hpp"
#include "model/diagnostic.hpp"

namespace torchmend::logs {

// Tells the headers of installed libraries from the user's own files.
using IsLibrary = std::function<bool(std::string_view file)>;

// Empty for an error at a line of the user's own.
Trail trail_of(const Record& record, const IsLibrary& is_library);

// Moves the diagnostic to the user's line of its trail, if it has one. The header becomes a note.
void move_to_users_line(Diagnostic& diagnostic);

}  // namespace torchmend::logs
