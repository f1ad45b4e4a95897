// Matches a name against a list that is written as one string, which keeps the rules' tables short.
#pragma once

#include <string_view>

namespace torchmend::logs {

// `list` has spaces between its names. One that ends in * stands for all that start that way.
inline bool is_listed(std::string_view name, std::string_view list) {
  if (name.empty()) return false;
  for (auto at = list.find(name[0]); at != std::string_view::npos;
       at = list.find(name[0], at + 1)) {
    if (at > 0 && list[at - 1] != ' ') continue;
    const auto entry = list.substr(at, list.find(' ', at) - at);
    if (entry.empty()) continue;
    const auto stem = entry.substr(0, entry.size() - 1);
    if (entry.back() == '*' ? name.substr(0, stem.size()) == stem : name == entry) return true;
  }
  return false;
}

}  // namespace torchmend::logs
