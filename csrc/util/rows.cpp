#include "util/rows.hpp"

namespace torchmend {

std::string encode_rows(const Rows& rows) {
  std::string text;
  for (const auto& row : rows) {
    for (const auto& value : row) {
      text.append(std::to_string(value.size())).append(":").append(value).append(" ");
    }
    text += '\n';
  }
  return text + ".";
}

std::optional<Rows> decode_rows(std::string_view text) {
  Rows rows;
  Row row;
  while (text != ".") {
    if (starts_with(text, "\n")) {
      rows.push_back(std::move(row));
      row = {};
      text.remove_prefix(1);
      continue;
    }
    const auto declared = leading_number(text);
    text = after(text, ":");
    if (!declared || static_cast<std::size_t>(*declared) >= text.size()) return std::nullopt;
    const auto size = static_cast<std::size_t>(*declared);
    if (text[size] != ' ') return std::nullopt;
    row.emplace_back(text.substr(0, size));
    text.remove_prefix(size + 1);
  }
  return rows;
}

}  // namespace torchmend
