#include "diagnose/parse/location.hpp"

#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kMostDigits = 9;

// Takes `separator` and a number off the end of `text`; 0 if they are not there.
int take_number(std::string_view& text, std::string_view separator) {
  auto begin = text.size();
  while (begin > 0 && is_digit(text[begin - 1])) --begin;
  const auto digits = text.substr(begin);
  if (digits.empty() || digits.size() > kMostDigits) return 0;
  if (!ends_with(text.substr(0, begin), separator)) return 0;
  text = text.substr(0, begin - separator.size());
  return static_cast<int>(leading_number(digits).value_or(0));
}

}  // namespace

Location parse_location(std::string_view text) {
  Location location;
  if (ends_with(text, ")")) {
    text.remove_suffix(1);
    location.column = take_number(text, ") (col. ");
    if (location.column == 0) location.column = take_number(text, ",");
    location.line = take_number(text, "(");
  } else {
    location.line = take_number(text, ":");
    if (const int line = take_number(text, ":")) {
      location.column = location.line;
      location.line = line;
    }
  }
  location.file = text;
  const bool is_clock = std::none_of(text.begin(), text.end(), is_alpha);
  return location.line > 0 && !is_clock ? location : Location{};
}

}  // namespace torchmend::logs
