#pragma once

#include <map>
#include <string>

namespace torchmend {

using Environment = std::map<std::string, std::string>;

// Empty if the variable is unset.
inline std::string value_of(const Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string() : found->second;
}

inline Environment overlaid(Environment base, const Environment& changes) {
  for (const auto& [name, value] : changes) base[name] = value;
  return base;
}

}  // namespace torchmend
