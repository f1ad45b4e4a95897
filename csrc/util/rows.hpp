// The format of the cache's small files: rows of byte strings. Paths and tool output need not be
// UTF-8, so JSON would not do.
//
// Each kind of row is a struct with a tag and a list of its fields:
//
//   struct BuiltRow {
//     static constexpr const char* kTag = "built";
//     std::int64_t time = 0;
//     auto fields() { return std::tie(time); }
//   };
//
// A field that a stored row lacks keeps its default, so fields can be added at the end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "util/text.hpp"

namespace torchmend {

using Row = Strings;
using Rows = std::vector<Row>;

// Each field is "<size>:<bytes> ", each row ends in a newline, and "." ends the whole.
std::string encode_rows(const Rows& rows);
// Nothing if the text is cut short or malformed.
std::optional<Rows> decode_rows(std::string_view text);

// A field of type Strings takes the rest of the row.
template <typename Typed>
Row to_row(Typed typed) {
  Row row{Typed::kTag};
  [[maybe_unused]] const auto write = [&](const auto& value) {
    using Field = std::decay_t<decltype(value)>;
    if constexpr (std::is_same_v<Field, Strings>) {
      append(row, value);
    } else if constexpr (std::is_integral_v<Field>) {
      row.push_back(std::to_string(value));
    } else {
      row.push_back(value);
    }
  };
  std::apply([&](const auto&... each) { (write(each), ...); }, typed.fields());
  return row;
}

// Reads the fields of `row` from the one at `next` on, whatever its tag.
template <typename Typed>
Typed from_row(const Row& row, std::size_t next = 1) {
  Typed typed{};
  [[maybe_unused]] const auto read = [&](auto& value) {
    using Field = std::decay_t<decltype(value)>;
    if (next >= row.size()) return;
    if constexpr (std::is_same_v<Field, Strings>) {
      value.assign(row.begin() + static_cast<std::ptrdiff_t>(next), row.end());
    } else if constexpr (std::is_integral_v<Field>) {
      value = static_cast<Field>(leading_number(row[next++]).value_or(0));
    } else {
      value = row[next++];
    }
  };
  std::apply([&](auto&... each) { (read(each), ...); }, typed.fields());
  return typed;
}

template <typename Typed>
std::vector<Typed> find_rows(const Rows& rows) {
  std::vector<Typed> found;
  for (const auto& row : rows) {
    if (!row.empty() && row.front() == Typed::kTag) found.push_back(from_row<Typed>(row));
  }
  return found;
}

template <typename Typed>
std::optional<Typed> find_row(const Rows& rows) {
  const auto found = find_rows<Typed>(rows);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

}  // namespace torchmend
