// Removes terminal escape codes from a log. Compilers put colour codes in the middle of a message,
// where they would keep a rule's phrase from matching.
#pragma once

#include <string>
#include <string_view>

namespace torchmend::logs {

// A quick test that lets most text skip without_escapes().
bool has_escapes(std::string_view text);

// Drops colour codes (also once a paste has lost their ESC), hyperlinks, NULs and byte-order marks.
// CR and CRLF become line feeds.
std::string without_escapes(std::string_view text);

}  // namespace torchmend::logs
