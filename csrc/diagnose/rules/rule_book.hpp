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
