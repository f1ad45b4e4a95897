// Looks a key up in the cache. One key can have several entries, built from different headers or
// libraries; only those whose manifests still match the files are offered.
#pragma once

#include "cache/manifest.hpp"
#include "model/plan.hpp"
#include "storage/entries.hpp"

namespace torchmend {

// Offers each valid entry under `key` until `take` accepts one.
std::optional<Entry> find_valid_entry(Machine& machine, const std::string& section,
                                      const std::string& key, const Plan& plan,
                                      const std::function<bool(const Entry&)>& take,
                                      std::set<Row>* verified = nullptr);

}  // namespace torchmend
