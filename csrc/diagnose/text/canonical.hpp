// One spelling for what tools and locales spell in many ways, so that a rule is written once.
#pragma once

#include <string>
#include <string_view>

namespace torchmend::logs {

// Every kind of quote becomes a backtick, and each run of white space one space. A type's alias
// gives way to the type: `half` (aka `__half`) becomes `__half`.
std::string canonical(std::string_view text);

}  // namespace torchmend::logs
