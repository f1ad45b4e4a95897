// Finds the lines of a log by position. A pasted log may be one huge line, so searching for the
// line's ends at every match would take quadratic time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace torchmend::logs {

struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

// Compilers and Python put a row of carets under the code that they show.
inline bool is_underlined(std::string_view text, Span line) {
  constexpr std::size_t kDeepestCaret = 4096;
  auto next = text.substr(std::min(line.end + 1, text.size()), kDeepestCaret);
  const auto indent = std::min(next.find_first_not_of(' '), next.size());
  next = next.substr(indent, 512);
  next = next.substr(0, next.find_first_not_of("^~| "));
  const auto end = line.end + 1 + indent + next.size();
  if (indent == kDeepestCaret) return true;  // nothing else is indented so far
  return next.find('^') != std::string_view::npos && (end >= text.size() || text[end] == '\n');
}

// Finds the line around a position. It remembers the last one, so a huge line is searched once.
class Lines {
 public:
  explicit Lines(std::string_view text) : text_(text), line_{0, end_after(0)} {}

  Span around(std::size_t at) {
    if (at < line_.begin || at > line_.end) {
      line_ = {at == 0 ? 0 : text_.rfind('\n', at - 1) + 1, end_after(at)};
    }
    return line_;
  }

 private:
  std::size_t end_after(std::size_t at) const {
    return std::min(text_.find('\n', at), text_.size());
  }

  std::string_view text_;
  Span line_;
};

}  // namespace torchmend::logs
