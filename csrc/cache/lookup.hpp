// Finds the entries whose manifests still hold.
#pragma once

#include "cache/manifest.hpp"
#include "model/plan.hpp"
#include "storage/entries.hpp"

namespace torchmend {

// Offers each such entry for the result of `steps`, until `take` accepts one.
std::optional<Entry> find_valid_entry(Machine& machine, const std::string& section,
                                      const std::string& key, const Plan& plan,
                                      const std::vector<Step>& steps,
                                      const std::function<bool(const Entry&)>& take,
                                      std::set<Row>* verified = nullptr);

}  // namespace torchmend
