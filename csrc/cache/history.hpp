// Keeps the facts and the manifest of the last build of each extension name, so that `torchmend
// cache why` and a cache miss can say what changed. It never decides what is reused.
#pragma once

#include <optional>
#include <string>

#include "toolchain/machine.hpp"
#include "util/rows.hpp"

namespace torchmend {

struct History {
  Nanoseconds built_at = 0;
  std::string directory;
  Strings reasons;      // why that build was not served from the cache
  std::string pending;  // a file that has changed since; "" if none has
};

// Says how this build differs from the last one of that name.
Strings reasons_to_build(Machine& machine, const std::string& name, const std::string& directory,
                         const Rows& facts);
void record_build(Machine& machine, const std::string& name, const std::string& directory,
                  const Strings& reasons, Rows facts_and_manifest);
std::optional<History> history_of(Machine& machine, const std::string& name);

}  // namespace torchmend
