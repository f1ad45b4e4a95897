// Looks a library up in the cache. One key can have several entries, built from different headers
// or libraries; only those whose manifests still match the files are offered.
#pragma once

#include "cache/manifest.hpp"
#include "model/plan.hpp"
#include "storage/entries.hpp"

namespace torchmend {

// Offers each valid entry under `key` until `take` accepts one.
std::optional<Entry> find_cached_library(Machine& machine, const std::string& key, const Plan& plan,
                                         const std::function<bool(const Entry&)>& take);

}  // namespace torchmend
