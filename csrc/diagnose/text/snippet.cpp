#include "diagnose/text/snippet.hpp"

#include <vector>

#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kTabStop = 8;
constexpr std::size_t kWidestCode = 90;
constexpr std::size_t kCellsBeforeCaret = 55;
constexpr std::string_view kCut = "...";
constexpr std::string_view kUnprintable = "\xEF\xBF\xBD";

struct Range {
  char32_t first, last;
};

// wcwidth() would need a UTF-8 locale, which the process may not have.
constexpr Range kWide[] = {
    {0x1100, 0x115F},   {0x2705, 0x2705},   {0x274C, 0x274C},   {0x2E80, 0x303E},  {0x3041, 0xA4CF},
    {0xAC00, 0xD7A3},   {0xF900, 0xFAFF},   {0xFE30, 0xFE6F},   {0xFF01, 0xFF60},  {0xFFE0, 0xFFE6},
    {0x1F300, 0x1F64F}, {0x1F680, 0x1F6FF}, {0x1F900, 0x1FAFF}, {0x20000, 0x3FFFD}};
constexpr Range kCombining[] = {{0x300, 0x36F}, {0x200B, 0x200D}, {0xFE00, 0xFE0F}};
// These would move the cursor, end the line, or turn the text around.
constexpr Range kControls[] = {{0, 0x1F}, {0x7F, 0x9F}, {0x2028, 0x202E}, {0x2066, 0x2069}};

template <typename Ranges>
bool is_in(const Ranges& ranges, char32_t point) {
  return std::any_of(std::begin(ranges), std::end(ranges),
                     [&](const Range& each) { return each.first <= point && point <= each.last; });
}

struct Character {
  std::size_t size = 1;  // in the source
  std::string_view shown = kUnprintable;
  std::size_t cells = 1;
};

// A byte that is no UTF-8 is a character of its own.
Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead == '\t') return {1, "    ", 4};
  const std::size_t size = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if ((lead >= 0x80 && lead < 0xC2) || lead > 0xF4 || size > text.size()) return {};
  char32_t point = size == 1 ? lead : lead & (0xFFU >> (size + 1));
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xC0) != 0x80) return {};
    point = (point << 6U) | (next & 0x3FU);
  }
  if (is_in(kControls, point)) return {size};
  return {size, text.substr(0, size),
          is_in(kWide, point)        ? 2U
          : is_in(kCombining, point) ? 0U
                                     : 1U};
}

// The offset of what follows `count` units; nothing if the code is shorter.
std::optional<std::size_t> offset_after(std::string_view code, std::size_t count, Unit unit) {
  std::size_t at = 0;
  for (std::size_t passed = 0; at < code.size();) {
    const auto next = first_character(code.substr(at));
    const auto cells = code[at] == '\t' ? kTabStop - passed % kTabStop : next.cells;
    const auto step = unit == Unit::cell ? cells : unit == Unit::byte ? next.size : 1;
    if (passed + step > count) return at;
    passed += step;
    at += next.size;
    if (at == code.size() && passed < count) return std::nullopt;
  }
  return at;
}

bool starts_token(std::string_view code, std::size_t at) {
  if (at == code.size()) return true;
  return !is_space(code[at]) &&
         (at == 0 || !is_identifier_char(code[at]) || !is_identifier_char(code[at - 1]));
}

// The three positions count units from 0.
std::optional<Snippet> marked(std::string_view code, std::size_t first, std::size_t caret,
                              std::size_t last, Units units) {
  std::optional<Snippet> fallback;
  for (const auto unit : units) {
    const auto at = offset_after(code, caret, unit);
    if (!at || trim(code).empty()) continue;
    Snippet snippet{code, offset_after(code, first, unit).value_or(*at), *at,
                    offset_after(code, last + 1, unit).value_or(code.size())};
    // nvcc marks only the first letter of a name.
    while (first == last && snippet.end < code.size() && is_identifier_char(code[*at]) &&
           is_identifier_char(code[snippet.end])) {
      ++snippet.end;
    }
    if (starts_token(code, *at)) return snippet;
    if (!fallback) fallback = snippet;
  }
  return fallback;
}

// A character of the drawn line, and what stands under it.
struct Glyph {
  std::string_view shown;
  std::size_t cells;
  char mark;
};

std::vector<Glyph> glyphs_of(const Snippet& snippet) {
  const auto code = snippet.code;
  const auto stop = std::max(code.find_last_not_of(" \t\r") + 1, snippet.caret);
  std::vector<Glyph> glyphs;
  for (auto at = std::min(code.find_first_not_of(" \t"), snippet.caret); at < stop;) {
    const auto next = first_character(code.substr(at));
    const bool has_caret = at <= snippet.caret && snippet.caret < at + next.size;
    const bool is_marked = snippet.begin <= at && at < snippet.end;
    glyphs.push_back({next.shown, next.cells, has_caret ? '^' : is_marked ? '~' : ' '});
    at += next.size;
  }
  if (snippet.caret == stop) glyphs.push_back({"", 1, '^'});
  return glyphs;
}

}  // namespace

bool is_caret_row(std::string_view row) {
  return row.find_first_not_of("^~ \n") == std::string_view::npos &&
         std::count(row.begin(), row.end(), '^') == 1;
}

std::optional<Snippet> marked_by_row(std::string_view code, std::string_view row, Units units) {
  if (!is_caret_row(row)) return std::nullopt;
  return marked(code, row.find_first_of("^~"), row.find('^'), row.find_last_of("^~"), units);
}

std::optional<Snippet> marked_at_column(std::string_view code, int column, Units units) {
  if (column < 1) return std::nullopt;
  const auto at = static_cast<std::size_t>(column - 1);
  return marked(code, at, at, at, units);
}

std::string drawn(const Snippet& snippet) {
  const auto glyphs = glyphs_of(snippet);
  const auto has_caret = [](const Glyph& glyph) { return glyph.mark == '^'; };
  auto first = std::find_if(glyphs.begin(), glyphs.end(), has_caret);
  auto last = first;
  // A long line is cut to the part around the caret.
  std::size_t cells = 0;
  while (first != glyphs.begin() && cells < kCellsBeforeCaret) cells += (--first)->cells;
  while (last != glyphs.end() && cells < kWidestCode) cells += (last++)->cells;
  while (first != glyphs.begin() && cells < kWidestCode) cells += (--first)->cells;
  std::string code(first == glyphs.begin() ? "" : kCut);
  std::string row(code.size(), ' ');
  for (auto glyph = first; glyph != last; ++glyph) {
    code += glyph->shown;
    if (has_caret(*glyph)) {
      row.append("^").append(std::max<std::size_t>(glyph->cells, 1) - 1, '~');
    } else {
      row.append(glyph->cells, glyph->mark);
    }
  }
  if (last != glyphs.end()) code += kCut;
  return code + "\n" + row.substr(0, row.find_last_not_of(' ') + 1);
}

}  // namespace torchmend::logs
