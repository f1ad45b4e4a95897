// String formatting with the fmt library. Use formatted() instead of fmt::format, whose
// implementation would otherwise be compiled in every file.
#pragma once

#include <fmt/core.h>

#include <string>

namespace torchmend {

std::string format_erased(fmt::string_view pattern, fmt::format_args args);

// Takes the same patterns as fmt::format. They are checked at run time.
template <typename... Args>
std::string formatted(fmt::string_view pattern, const Args&... args) {
  return format_erased(pattern, fmt::make_format_args(args...));
}

}  // namespace torchmend
