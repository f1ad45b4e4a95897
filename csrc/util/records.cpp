#include "util/records.hpp"

namespace torchmend {

std::string encode_records(const Records& records) {
  std::string text;
  for (const auto& record : records) {
    for (const auto& value : record) {
      text.append(std::to_string(value.size())).append(":").append(value).append(" ");
    }
    text += '\n';
  }
  return text + ".";
}

std::optional<Records> decode_records(std::string_view text) {
  Records records;
  Record record;
  while (text != ".") {
    if (starts_with(text, "\n")) {
      records.push_back(std::move(record));
      record = {};
      text.remove_prefix(1);
      continue;
    }
    const auto declared = leading_number(text);
    text = after(text, ":");
    if (!declared || static_cast<std::size_t>(*declared) >= text.size()) return std::nullopt;
    const auto size = static_cast<std::size_t>(*declared);
    if (text[size] != ' ') return std::nullopt;
    record.emplace_back(text.substr(0, size));
    text.remove_prefix(size + 1);
  }
  return records;
}

std::string field(const Record& record, std::size_t index) {
  return index < record.size() ? record[index] : std::string();
}

std::int64_t number_field(const Record& record, std::size_t index) {
  return leading_number(field(record, index)).value_or(0);
}

Record record_tagged(const Records& records, std::string_view tag) {
  for (const auto& record : records) {
    if (!record.empty() && record.front() == tag) return record;
  }
  return {};
}

}  // namespace torchmend
