// Tells from a path or a name in a log which library it belongs to. An error inside a library's
// header usually has another cause than the same error in the user's code. The answer is a
// heuristic on the text, because the files may be on another machine.
#pragma once

#include <string_view>

namespace torchmend::logs {

enum class Owner { user, system, toolkit, torch, pybind11, cutlass, cub, thrust };

// Whose header `file` is, by its path.
Owner owner_of(std::string_view file);
// True for a header of any owner but the user, and for Python's and the system's headers.
bool looks_like_library(std::string_view file);

// "CUTLASS", "CUB" or "Thrust" if `name` is from one of them; else "".
std::string_view library_of_name(std::string_view name);
std::string_view library_of_file(std::string_view file);

}  // namespace torchmend::logs
