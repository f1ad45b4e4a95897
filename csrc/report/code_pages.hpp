// Renders the table of codes (model/codes.inc) for `explain --code` and docs/codes.md.
#pragma once

#include <string>

#include "model/diagnostic.hpp"

namespace torchmend {

// The text of `explain --code`.
std::string describe_code(Code code);
// The whole of docs/codes.md.
std::string codes_markdown();
// How to capture the cause, for a log that shows none.
std::string no_cause_advice(const Diagnostic& stop);

}  // namespace torchmend
