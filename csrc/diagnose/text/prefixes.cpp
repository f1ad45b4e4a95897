#include "diagnose/text/prefixes.hpp"

#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kLongestPrefix = 96;
constexpr int kMostPrefixes = 8;
// Marks that pip, uv, Markdown and pytest put before a line.
constexpr std::string_view kMarks[] = {"│", "╰─▶", "╰─>", "×", "```", "E  ", "DEBUG ", "INFO "};

bool is_digits_and(std::string_view text, std::string_view others) {
  return !text.empty() && std::all_of(text.begin(), text.end(),
                                      [&](char c) { return is_digit(c) || has(others, c); });
}

bool has_digit(std::string_view text) {
  return std::any_of(text.begin(), text.end(), is_digit);
}

// "[rank0]:", "[2025-01-01 10:00:00]", "[stderr]", Ray's "(Worker pid=12)".
std::size_t bracket_size(std::string_view text) {
  const auto end = text.find(text[0] == '[' ? ']' : ')');
  if (end == std::string_view::npos) return 0;
  const auto inside = text.substr(1, end - 1);
  if (text[0] == '(') return contains(inside, "pid=") ? end + 1 : 0;
  const bool is_message = (contains(inside, "/") && is_digits_and(inside, "/ ")) ||
                          starts_with_any(inside, {"Errno", "WinError", "WARN", "code=", "with "});
  if (is_message) return 0;
  if (starts_with(text.substr(end + 1), "<std")) return std::min(end + 10, text.size());  // mpirun
  return end + (starts_with(text.substr(end + 1), ":") ? 2 : 1);
}

// A date, a time, Docker's seconds, or the rank or address that Slurm and pdsh put first.
bool is_stamp(std::string_view word) {
  if (!is_digit(word[0]) || !is_digits_and(word, "-:.,/+TZs")) return false;
  if (has(word, ':') || has(word, '-') || has(word, '/')) return true;
  return std::count(word.begin(), word.end(), '.') == 1;  // "1.11.1" is ninja's version
}

// True for a host name such as pdsh's "node-3:". The tools whose names also end in a digit are
// excluded.
bool is_host(std::string_view word) {
  return word.size() > 2 && word.back() == ':' && is_digit(word[word.size() - 2]) &&
         is_digits_and(word.substr(0, word.size() - 1), "abcdefghijklmnopqrstuvwxyz-_") &&
         !contains_any(word, {"gcc", "cc1", "clang", "collect2", "python", "lto1", "ld64", "c1"});
}

// "##[error]" of Azure and GitHub, GitHub's "::error file=a.cpp::", and Buildkite's time stamp.
std::size_t service_mark_size(std::string_view text) {
  constexpr std::string_view kStamp = "_bk;t=";
  constexpr std::size_t kStampDigits = 13;
  if (starts_with(text, "##[")) return text.find(']') + 1;
  if (starts_with_any(text, {"::error", "::warning", "::group"}) &&
      contains(text.substr(2), "::")) {
    return text.find("::", 2) + 2;
  }
  if (!starts_with(text, kStamp)) return 0;
  const auto size = std::min(kStamp.size() + kStampDigits, text.size());
  return size + (starts_with(text.substr(size), "\a") ? 1 : 0);
}

std::size_t one_prefix_size(std::string_view text) {
  if (text[0] == '#' || text[0] == ':' || text[0] == '_') {
    if (const auto size = service_mark_size(text)) return size;
  }
  if (text[0] == '>') return 1;
  if (text[0] == '[' || text[0] == '(') return bracket_size(text);
  for (const auto mark : kMarks) {
    if (text[0] == mark[0] && starts_with(text, mark)) return mark.size();
  }
  if (!is_identifier_char(text[0]) && text[0] != '#') return 0;
  std::size_t size = 0;
  while (size < text.size() && !is_space(text[size])) ++size;
  const auto word = text.substr(0, size);
  if (!has_digit(word)) return 0;
  if (word[0] == '#') return is_digits_and(word.substr(1), "") ? size : 0;  // BuildKit
  if (is_stamp(word) || is_host(word)) return size;
  if (const auto number = before(word, ">"); is_digits_and(number, "")) {
    return number.size() < size ? number.size() + 1 : 0;  // MSBuild's "1>"
  }
  const bool is_compose = is_alpha(word[0]) && starts_with(trim(text.substr(size)), "| ");
  return is_compose ? text.find('|') + 1 : 0;
}

}  // namespace

std::size_t prefix_size(std::string_view line) {
  std::size_t at = 0;
  for (int count = 0; count < kMostPrefixes; ++count) {
    while (at < line.size() && (line[at] == ' ' || line[at] == '\t')) ++at;
    const auto text = before(line.substr(at, kLongestPrefix), "\n");
    const auto size = text.empty() ? 0 : one_prefix_size(text);
    if (size == 0) break;
    at += size;
  }
  return at;
}

}  // namespace torchmend::logs
