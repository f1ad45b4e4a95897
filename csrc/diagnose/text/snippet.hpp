// A line of source with a stretch of it marked, and its drawn form: the line, and under it a row of
// `~^~~`. The drawn form has no tabs or control characters, and is narrow enough for a terminal.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace torchmend::logs {

// What a compiler counts along a line. A cell is a terminal's: a Chinese character takes two.
enum class Unit { cell, character, byte };
using Units = std::initializer_list<Unit>;

// The offsets count bytes. The caret may stand just after the code, where a `;` is missing.
struct Snippet {
  std::string_view code;
  std::size_t begin = 0;
  std::size_t caret = 0;
  std::size_t end = 0;
};

// True for a row such as "   ~~^~~".
bool is_caret_row(std::string_view row);

// These take the first of `units` that puts the caret on the start of a token, and give nothing if
// the caret is beyond the code. Columns start at 1.
std::optional<Snippet> marked_by_row(std::string_view code, std::string_view row, Units units);
std::optional<Snippet> marked_at_column(std::string_view code, int column, Units units);

std::string drawn(const Snippet& snippet);

}  // namespace torchmend::logs
