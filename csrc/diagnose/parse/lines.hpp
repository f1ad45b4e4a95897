#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace torchmend::logs {

struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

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
