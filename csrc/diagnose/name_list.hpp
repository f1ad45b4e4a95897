#pragma once

#include <string_view>

namespace torchmend::logs {

// `list` has spaces between its names. One that ends in * stands for all that start that way.
inline bool is_listed(std::string_view name, std::string_view list) {
  while (!list.empty()) {
    const auto entry = list.substr(0, list.find(' '));
    list.remove_prefix(entry.size() < list.size() ? entry.size() + 1 : entry.size());
    if (entry.empty()) continue;
    const auto stem = entry.substr(0, entry.size() - 1);
    if (entry.back() == '*' ? name.substr(0, stem.size()) == stem : name == entry) return true;
  }
  return false;
}

}  // namespace torchmend::logs
