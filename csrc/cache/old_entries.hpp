// Decides whether to trust a cache entry from release 0.1.0, whose manifests missed some inputs.
//
// Such entries are still used, because a cache that was filled in advance may be all that a job
// has. The sources' includes are followed to find the inputs that the manifest left out. The entry
// is rejected if one of those is newer than it, or cannot be determined.
#pragma once

#include "cache/manifest.hpp"
#include "model/plan.hpp"
#include "storage/entries.hpp"

namespace torchmend {

// Why the entry may not be what these steps would give now; "" if it can be trusted.
std::string reason_to_distrust(Machine& machine, const Plan& plan, const std::vector<Step>& steps,
                               const Entry& entry, const Manifest& manifest);

}  // namespace torchmend
