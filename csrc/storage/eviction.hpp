// Keeps the cache under its size cap. Safe beside running jobs: they use their own links to what
// they took, and nothing that a build in progress may still need is removed.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "storage/store.hpp"

namespace torchmend {

struct SectionUsage {
  std::int64_t items = 0;
  std::int64_t bytes = 0;
};

using CacheUsage = std::map<std::string, SectionUsage>;

CacheUsage cache_usage(Store& store);
// Removes the least recently used until at most `limit` bytes are left. Gives the bytes freed.
std::int64_t evict(Store& store, std::int64_t limit);

// After a build. Walking a large cache on a network is slow, so builds add up what they wrote,
// and it is walked only when that tally passes the cap, or once a day.
void keep_under_cap(Store& store);

}  // namespace torchmend
