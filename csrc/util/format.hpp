#pragma once

#include <fmt/core.h>

#include <string>

namespace torchmend {

std::string format_erased(fmt::string_view pattern, fmt::format_args args);

// fmt::format, with fmt's header-only implementation compiled once instead of in every file.
template <typename... Args>
std::string formatted(fmt::string_view pattern, const Args&... args) {
  return format_erased(pattern, fmt::make_format_args(args...));
}

}  // namespace torchmend
