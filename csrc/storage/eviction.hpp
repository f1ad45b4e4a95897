// Keeps the cache under its size cap. This is safe while other jobs run: they have their own hard
// links to the files that they fetched, and nothing that a running build may need is removed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/store.hpp"

namespace torchmend {

// An entry, or a file or folder of a section that has no entries.
struct CachedItem {
  std::string section;
  std::string path;
  Nanoseconds used = 0;
  std::int64_t bytes = 0;
};

std::vector<CachedItem> cached_items(Store& store);
// Removes the least recently used until at most `limit` bytes are left. Returns the bytes freed.
std::int64_t evict(Store& store, std::int64_t limit);

// Call this after a build. Walking a large cache over a network is slow, so builds add what they
// wrote to a tally, and the cache is walked only when that passes the cap, or once a day.
void keep_under_cap(Store& store);

}  // namespace torchmend
