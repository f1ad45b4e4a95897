#include "diagnose/text/escapes.hpp"

#include <array>

#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kEscapeSpellings[] = {"\x1B",         "^[",    "␛",
                                                 "\xEF\xBF\xBD", "\\x1b", "\\u001b"};
constexpr std::size_t kLongestCode = 24;
constexpr std::size_t kLongestLink = 512;

constexpr std::array<bool, 256> mark_special_bytes() {
  std::array<bool, 256> special{};
  for (const unsigned char byte : std::string_view("\r\x1B[^\\\xC2\xE2\xEF")) special[byte] = true;
  special[0] = true;
  return special;
}

constexpr auto kIsSpecial = mark_special_bytes();

// The size of "[01;31m" and the like. If a paste has lost the ESC before it, only a colour code is
// recognised, since other codes look like plain text.
std::size_t code_size(std::string_view text, bool follows_escape) {
  if (!starts_with(text, "[")) return 0;
  std::size_t last = 1;
  const auto stop = std::min(text.size(), kLongestCode);
  while (last < stop && (is_digit(text[last]) || text[last] == ';' || text[last] == '?')) ++last;
  if (last >= stop) return 0;
  if (follows_escape) return is_alpha(text[last]) ? last + 1 : 0;
  if (text[last] != 'm') return 0;
  if (starts_with(text.substr(last + 1), "[K")) return last + 3;
  return last > 1 && !starts_with_any(text.substr(last + 1), {"]", "s]"}) ? last + 1 : 0;
}

std::size_t link_size(std::string_view text) {
  if (!starts_with(text, "\x1B]")) return 0;
  const auto end = text.substr(0, kLongestLink).find_first_of("\a\x1B\n", 1);
  if (end == std::string_view::npos || text[end] == '\n') return 0;
  return end + (starts_with(text.substr(end), "\x1B\\") ? 2 : 1);
}

// The size of what is to be dropped at the start of `text`.
std::size_t escape_size(std::string_view text) {
  if (text[0] == '\r') return starts_with(text, "\r\n") ? 1 : 0;
  for (const auto escape : kEscapeSpellings) {
    if (text[0] != escape[0] || !starts_with(text, escape)) continue;
    if (const auto size = code_size(text.substr(escape.size()), true)) return escape.size() + size;
  }
  if (starts_with(text, kByteOrderMark)) return kByteOrderMark.size();
  if (starts_with(text, "\x1B(B")) return 3;
  if (const auto size = link_size(text)) return size;
  if (text[0] == '\0' || text[0] == '\x1B') return 1;
  return code_size(text, false);
}

}  // namespace

bool has_escapes(std::string_view text) {
  using namespace std::string_view_literals;
  return contains_any(text, {"\r", "\x1B", "\0"sv, "[0m", "[m", kNoBreakSpace, kByteOrderMark});
}

std::string without_escapes(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (true) {
    std::size_t plain = 0;
    while (plain < text.size() && !kIsSpecial[static_cast<unsigned char>(text[plain])]) ++plain;
    result += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) return result;
    if (const auto size = escape_size(text)) {
      text.remove_prefix(size);
    } else if (starts_with(text, kNoBreakSpace)) {
      result += ' ';
      text.remove_prefix(2);
    } else {
      result += text[0] == '\r' ? '\n' : text[0];
      text.remove_prefix(1);
    }
  }
}

}  // namespace torchmend::logs
