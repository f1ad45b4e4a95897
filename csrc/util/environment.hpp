// Environment variables as a plain value. The core edits copies for its child processes, and never
// the environment of the Python process that it runs in.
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
