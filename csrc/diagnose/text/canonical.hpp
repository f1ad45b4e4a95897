// Normalises the quotes, spaces and type aliases that tools and locales print in many ways, so that
// each rule needs only one spelling.
#pragma once

#include <string>
#include <string_view>

namespace torchmend::logs {

// Every kind of quote becomes a backtick, and each run of white space one space. A type's alias
// gives way to the type: `half` (aka `__half`) becomes `__half`.
std::string canonical(std::string_view text);

}  // namespace torchmend::logs
