// The pattern language of the log rules: phrases with holes, matched against canonical text
// (canonical.hpp). It never backtracks; std::regex is slow and overflows the stack on long lines.
//
//   {w}  one word, or whatever stands between two quotes; the only hole that may come first
//   {}   a short stretch of any text, up to the next words of the pattern
//
// Case and spaces are ignored, and so are quotes that the pattern does not ask for.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace torchmend::logs {

struct Match {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::array<std::string_view, 3> holes;

  // `form` with {0}, {1} and {2} replaced by the holes' text.
  std::string fill(std::string_view form) const;
};

// The first match that begins before `limit`.
std::optional<Match> find_pattern(std::string_view text, std::string_view pattern,
                                  std::size_t limit = std::string_view::npos);

// The pattern's first words, by which an index finds it.
std::string_view leading_phrase(std::string_view pattern);

}  // namespace torchmend::logs
