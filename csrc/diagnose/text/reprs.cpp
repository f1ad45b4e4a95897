#include "diagnose/text/reprs.hpp"

#include <charconv>

#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr auto kNoBackslash = std::string_view::npos;

// The value of the digits in "\x1b" or "\u2018".
std::optional<unsigned> number_in(std::string_view escape) {
  const std::size_t size = starts_with(escape, "\\x") ? 4 : starts_with(escape, "\\u") ? 6 : 0;
  if (size == 0 || escape.size() < size) return std::nullopt;
  unsigned number = 0;
  const auto* end = escape.data() + size;
  if (std::from_chars(escape.data() + 2, end, number, 16).ptr != end) return std::nullopt;
  return number;
}

bool is_literal(std::string_view line) {
  line = trim(line);
  return starts_with_any(line, {"\"", "b'", "b\"", "{\""}) &&
         ends_with_any(line, {"\"", "\",", "'", "}"});
}

// In a repr every backslash starts a valid escape, which is rare in a Windows path. A line of C
// code has valid escapes too, so further signs are needed, such as several line ends.
bool is_repr(std::string_view line) {
  if (contains_any(line, {"\\nFAILED: ", "\\nninja: ", "\\ncollect2: ", "\\ncompilation term"})) {
    return true;
  }
  int line_ends = 0;
  bool has_number = false;
  for (auto at = line.find('\\'); at != kNoBackslash; at = line.find('\\', at + 2)) {
    const auto escape = line.substr(at, 6);
    if (escape.size() < 6 && !ends_with(line, "\n")) break;  // the block ends inside it
    if (const auto number = number_in(escape)) {
      has_number |= *number >= 0x80 || *number == 0x1B;
    } else if (escape.size() < 2 || !contains("nrt\\'\"/", escape.substr(1, 1))) {
      return false;
    } else if (escape[1] == 'n' &&
               !starts_with_any(escape.substr(2), {"\"", "vcc", "vid", "inja\\"})) {
      ++line_ends;
    }
  }
  if (contains(line.substr(0, 12), " | ")) return false;  // gcc is quoting the source
  return has_number || line_ends >= 3 || is_literal(line) ||
         (line_ends > 0 && contains_any(line, {" b'", " b\"", "\": \""}));
}

void append_utf8(std::string& text, unsigned number) {
  if (number >= 0x800) text += static_cast<char>(0xE0U | (number >> 12U));
  if (number >= 0x800) text += static_cast<char>(0x80U | ((number >> 6U) & 0x3FU));
  if (number >= 0x80 && number < 0x800) text += static_cast<char>(0xC0U | (number >> 6U));
  text += static_cast<char>(number < 0x80 ? number : 0x80U | (number & 0x3FU));
}

// Removes a literal's quotes, which would otherwise stick to its first and last word.
std::string without_quotes(std::string_view line) {
  const auto* end = ends_with(line, "\n") ? "\n" : "";
  if (!is_literal(line)) return replace_all(replace_all(line, " b'", "\n"), " b\"", "\n");
  line = trim(line);
  line.remove_prefix(line.find_first_of("\"'") + 1);
  line = line.substr(0, line.find_last_of("\"'"));
  return std::string(line) + (ends_with(line, "\\n") ? "" : end);
}

void append_unescaped(std::string& text, std::string_view line) {
  for (auto at = line.find('\\'); at != kNoBackslash && at + 1 < line.size();
       at = line.find('\\')) {
    text += line.substr(0, at);
    const char kind = line[at + 1];
    const auto number = number_in(line.substr(at));
    if (!number) {
      text += kind == 'n' ? '\n' : kind == 'r' ? '\r' : kind == 't' ? '\t' : kind;
    } else if (kind == 'x') {
      text += static_cast<char>(*number);
    } else {
      append_utf8(text, *number);
    }
    line.remove_prefix(at + (!number ? 2 : kind == 'x' ? 4 : 6));
  }
  text += line;
}

}  // namespace

std::optional<std::string> without_reprs(std::string_view text) {
  std::optional<std::string> result;
  std::size_t copied = 0;
  for (auto at = text.find('\\'); at != kNoBackslash; at = text.find('\\', at)) {
    const auto begin = text.rfind('\n', at) + 1;
    at = std::min(text.find('\n', at), text.size() - 1) + 1;
    const auto line = text.substr(begin, at - begin);
    if (!is_repr(line)) continue;
    if (!result) result.emplace();
    *result += text.substr(copied, begin - copied);
    append_unescaped(*result, without_quotes(line));
    copied = at;
  }
  if (result) *result += text.substr(copied);
  return result;
}

}  // namespace torchmend::logs
