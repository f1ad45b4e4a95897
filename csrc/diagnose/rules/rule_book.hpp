// Applies all log rules to a record. The first rule that accepts it wins, so specific families are
// tried before general ones. An error that no rule accepts goes on to source/compile_error.hpp.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "diagnose/rules/rule.hpp"

namespace torchmend::logs {

// The first words of every rule's patterns.
std::vector<std::string_view> rule_phrases();

// The cause that `record` shows, by the first rule that accepts it.
std::optional<Clue> judge(const Record& record);

}  // namespace torchmend::logs
