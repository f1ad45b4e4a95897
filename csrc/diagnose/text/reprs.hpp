// Undoes the escapes in lines that are a Python repr of text or bytes, or a string of a notebook's
// JSON. A paste is seldom a whole literal or a whole document, so no parser would take it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace torchmend::logs {

// Nothing if the text has no such line.
std::optional<std::string> without_reprs(std::string_view text);

}  // namespace torchmend::logs
