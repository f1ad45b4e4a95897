// Bytes that are meant for a terminal or a string literal, and are no part of a message.
#pragma once

#include <string>
#include <string_view>

namespace torchmend::logs {

// A quick test that lets most text skip without_escapes().
bool has_escapes(std::string_view text);

// Drops colour codes (also once a paste has lost their ESC), hyperlinks, NULs and byte-order marks.
// CR, CRLF and the "\n" inside Python's repr of a tool's output become line ends.
std::string without_escapes(std::string_view text);

}  // namespace torchmend::logs
