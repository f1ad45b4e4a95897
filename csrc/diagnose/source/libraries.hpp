#pragma once

#include <string_view>

namespace torchmend::logs {

enum class Owner { user, system, toolkit, torch, pybind11, cutlass, cub, thrust };

// Whose header `file` is, by its path.
Owner owner_of(std::string_view file);

// "CUTLASS", "CUB" or "Thrust" if `name` is from one of them; else "".
std::string_view library_of_name(std::string_view name);
std::string_view library_of_file(std::string_view file);

}  // namespace torchmend::logs
