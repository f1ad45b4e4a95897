// Small helpers for strings and vectors. They work on bytes and ignore the locale, because paths
// and tool output need not be valid text. A returned string_view points into the argument.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace torchmend {

using Strings = std::vector<std::string>;
using Choices = std::initializer_list<std::string_view>;

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
inline bool is_alpha(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
inline bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}
inline bool is_identifier_char(char c) {
  return is_alpha(c) || is_digit(c) || c == '_';
}
inline bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) &&
         std::all_of(text.begin(), text.end(), is_identifier_char);
}

inline bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}
inline bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
bool starts_with_any(std::string_view text, Choices prefixes);
bool ends_with_any(std::string_view text, Choices suffixes);
bool contains_any(std::string_view text, Choices parts);
bool is_one_of(std::string_view text, Choices choices);

std::string_view trim(std::string_view text);
// What follows the first `marker`; empty if there is none.
std::string_view after(std::string_view text, std::string_view marker);
// What precedes the first `marker`; the whole text if there is none.
std::string_view before(std::string_view text, std::string_view marker);

// Splits at any of `separators` and drops empty pieces.
Strings split(std::string_view text, std::string_view separators);
std::string join(const Strings& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::string lowercase(std::string_view text);
std::string uppercase(std::string_view text);

// The number that `text` starts with; nothing if there is none or it overflows.
std::optional<std::int64_t> leading_number(std::string_view text);

template <typename Items, typename Item>
bool has(const Items& items, const Item& item) {
  return std::find(std::begin(items), std::end(items), item) != std::end(items);
}

template <typename Item>
void add_once(std::vector<Item>& items, const typename std::vector<Item>::value_type& item) {
  if (!has(items, item)) items.push_back(item);
}

template <typename Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

}  // namespace torchmend
