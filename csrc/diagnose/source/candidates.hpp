// Reads the overloads that a compiler lists under an error, in the wordings of gcc, clang and nvcc.
#pragma once

#include "diagnose/parse/remarks.hpp"
#include "diagnose/source/trail.hpp"

namespace torchmend::logs {

// Each is a line with the signature, its place and why it does not fit. The nearest comes first.
Strings candidates_in(const Remarks& remarks, const IsLibrary& is_library);

// "file:line". A library's header is named without its folder.
std::string short_place(const Location& place, const IsLibrary& is_library);

}  // namespace torchmend::logs
