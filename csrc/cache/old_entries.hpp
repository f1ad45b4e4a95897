// Entries from release 0.1.0, whose manifests missed some inputs.
//
// They still serve, because a cache that was filled ahead may be all that a job has. But the
// sources are followed to what those manifests left out, and an entry is turned down if any of
// that is newer than the entry, or cannot be told.
#pragma once

#include "cache/manifest.hpp"
#include "model/plan.hpp"
#include "storage/entries.hpp"

namespace torchmend {

// Why the entry may not be what these steps would give now; "" if it can be trusted.
std::string reason_to_distrust(Machine& machine, const Plan& plan, const std::vector<Step>& steps,
                               const Entry& entry, const Manifest& manifest);

}  // namespace torchmend
