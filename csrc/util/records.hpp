// Rows of byte strings in a file. Paths and tool output need not be UTF-8, so JSON would not do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/text.hpp"

namespace torchmend {

using Record = Strings;
using Records = std::vector<Record>;

// Each field is "<size>:<bytes> ", each row ends in a newline, and "." ends the whole.
std::string encode_records(const Records& records);
// Nothing if the text is cut short or malformed.
std::optional<Records> decode_records(std::string_view text);

// A missing field reads as "" or 0, so that fields can be added at the end of a row.
std::string field(const Record& record, std::size_t index);
std::int64_t number_field(const Record& record, std::size_t index);
// The first row whose first field is `tag`; an empty row if there is none.
Record record_tagged(const Records& records, std::string_view tag);

}  // namespace torchmend
