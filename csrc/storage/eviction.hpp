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

// Call this after a build. Walking a large cache over a network is slow, so builds add what they
// wrote to a tally, and the cache is walked only when that passes the cap, or once a day.
void keep_under_cap(Store& store);

}  // namespace torchmend
