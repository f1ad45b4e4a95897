#include "diagnose/text/pattern.hpp"

#include "util/format.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kWordHole = "{w}";
constexpr std::size_t kLongestStretch = 240;
constexpr std::size_t kLongestGap = 4;
// With this bound, text that repeats a pattern's first words still costs linear time.
constexpr int kMostAttempts = 8;

char fold(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

bool ends_word(char c) {
  return c == ' ' || c == '`';
}

// The position after `words` if the text has them at `at`; otherwise kNowhere.
std::size_t skip_words(std::string_view text, std::size_t at, std::string_view words) {
  for (const char c : words) {
    if (c == ' ') continue;
    const auto gap_end = std::min(at + kLongestGap, text.size());
    while (at < gap_end && text[at] != c && ends_word(text[at])) ++at;
    if (at >= text.size() || fold(text[at]) != fold(c)) return kNowhere;
    ++at;
  }
  return at;
}

// Reads the hole that starts at `at` and the `words` after it; returns where they end.
std::size_t read_hole(std::string_view text, std::size_t at, bool is_word, std::string_view words,
                      std::string_view& hole) {
  if (at < text.size() && text[at] == ' ') ++at;
  const auto closing = is_word && text.substr(at, 1) == "`" ? text.find('`', at + 1) : kNowhere;
  if (closing != kNowhere) {
    hole = trim(text.substr(at + 1, closing - at - 1));
    return skip_words(text, closing + 1, words);
  }
  if (is_word && text.substr(at, 1) == "`") ++at;
  auto last = is_word ? at : std::min(at + kLongestStretch, text.size());
  while (is_word && last < text.size() && !ends_word(text[last])) ++last;
  if (words.empty()) {
    hole = text.substr(at, last - at);
    while (ends_with_any(hole, {":", ",", ";", ".", ")", "!"})) hole.remove_suffix(1);
    return hole.empty() ? kNowhere : last;
  }
  for (auto end = at + (is_word ? 1 : 0); end <= last; ++end) {
    const auto words_end = skip_words(text, end, words);
    if (words_end == kNowhere) continue;
    hole = trim(text.substr(at, end - at));
    if (hole.rfind('`') == 0) hole.remove_prefix(1);  // the closing quote was skipped already
    return words_end;
  }
  return kNowhere;
}

bool read_word_before(std::string_view text, Match& match) {
  auto end = match.begin;
  if (end > 0 && text[end - 1] == ' ') --end;
  if (end == 0) return false;
  if (text[end - 1] == '`') {
    match.begin = end > 1 ? text.rfind('`', end - 2) : kNowhere;
    if (match.begin == kNowhere) return false;
    match.holes[0] = trim(text.substr(match.begin + 1, end - match.begin - 2));
    return true;
  }
  match.begin = end;
  while (match.begin > 0 && !ends_word(text[match.begin - 1])) --match.begin;
  match.holes[0] = text.substr(match.begin, end - match.begin);
  return true;
}

bool read_holes(std::string_view text, std::string_view pattern, std::size_t hole, Match& match) {
  for (; !pattern.empty() && match.end != kNowhere; ++hole) {
    const bool is_word = starts_with(pattern, kWordHole);
    pattern = after(pattern, "}");
    const auto words = before(pattern, "{");
    match.end = read_hole(text, match.end, is_word, trim(words), match.holes.at(hole));
    pattern.remove_prefix(words.size());
  }
  return match.end != kNowhere;
}

}  // namespace

std::string Match::fill(std::string_view form) const {
  const auto view = [](std::string_view text) {
    return fmt::string_view(text.data(), text.size());
  };
  return formatted(view(form), std::string(holes[0]), std::string(holes[1]), std::string(holes[2]));
}

std::optional<Match> find_pattern(std::string_view text, std::string_view pattern,
                                  std::size_t limit) {
  const bool word_first = starts_with(pattern, kWordHole);
  if (word_first) pattern.remove_prefix(kWordHole.size());
  const auto holes = pattern.substr(before(pattern, "{").size());
  const auto words = trim(before(pattern, "{"));
  const char first = fold(words.front());
  int attempts = 0;
  for (std::size_t at = 0; at < text.size() && attempts < kMostAttempts; ++at) {
    if (fold(text[at]) != first) continue;
    if (at > 0 && is_alpha(first) && is_identifier_char(text[at - 1])) continue;
    Match match{at, skip_words(text, at, words), {}};
    if (match.end == kNowhere) continue;
    ++attempts;
    if (word_first && !read_word_before(text, match)) continue;
    if (match.begin >= limit) break;
    if (read_holes(text, holes, word_first ? 1 : 0, match)) return match;
  }
  return std::nullopt;
}

std::string_view leading_phrase(std::string_view pattern) {
  if (starts_with(pattern, kWordHole)) pattern.remove_prefix(kWordHole.size());
  return before(pattern, "{");
}

}  // namespace torchmend::logs
