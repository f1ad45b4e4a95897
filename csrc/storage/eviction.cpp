#include "storage/eviction.hpp"

#include <utility>

#include "storage/entries.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

struct Section {
  const char* name;
  bool has_variants;
  Nanoseconds protected_for;  // it stays this long after a use, as a job may still need it
};

constexpr Section kSections[] = {
    {"libraries", true, 0},
    {"objects", true, 0},
    {"headers", true, 0},  // only released versions wrote these
    {"probes", false, 0},
    {"plans", false, 0},
    {"speed", false, 0},
    {"history", false, 0},
    {"logs", false, 0},
    {"failures", false, 0},
    {"mapped", false, kHour},
    {"leases", false, kHour},
    {"work", false, 0},
    {"views", false, 24 * kHour},
    {"builds", false, 24 * kHour},
    {"sources", false, 24 * kHour},
    {"patches", false, 0},
};

// A work folder that has not been touched for this long belongs to a process that has died.
constexpr Nanoseconds kAbandonedAfter = kHour;

struct Item {
  const Section* section;
  std::string path;
  Nanoseconds used;
  std::int64_t bytes;
};

std::int64_t size_of(System& system, const std::string& path, int depth) {
  const auto info = system.stat(path).value_or(FileInfo{});
  std::int64_t bytes = info.is_directory ? 0 : info.size;
  for (const auto& child : info.is_directory&& depth > 0 ? system.children(path) : Strings{}) {
    bytes += size_of(system, child, depth - 1);
  }
  return bytes;
}

std::vector<Item> list_items(Store& store) {
  auto& system = store.system;
  std::vector<Item> items;
  for (const auto& root : store.roots()) {
    for (const auto& section : kSections) {
      const int depth = std::string_view(section.name) == "views" ? 0 : 2;  // views hold only links
      for (const auto& child : system.children(path::join(root, section.name))) {
        for (const auto& path : section.has_variants ? system.children(child) : Strings{child}) {
          items.push_back({&section, path, system.stat(path).value_or(FileInfo{}).modified,
                           size_of(system, path, depth)});
        }
      }
    }
  }
  return items;
}

std::string tally_file(Store& store) {
  return path::join(store.folder(""), "tally");
}

void restart_tally(Store& store, std::int64_t size) {
  try {
    store.system.write(tally_file(store), formatted("{}\n{}\n", store.system.wall_clock(), size));
    store.share(tally_file(store));
  } catch (const FileError&) {
    return;  // without a tally, the next build measures the cache again
  }
}

bool is_work(const Item& item) {
  return std::string_view(item.section->name) == "work";
}

}  // namespace

std::vector<CachedItem> cached_items(Store& store) {
  std::vector<CachedItem> items;
  for (const auto& item : list_items(store)) {
    items.push_back({item.section->name, item.path, item.used, item.bytes});
  }
  return items;
}

std::int64_t evict(Store& store, std::int64_t limit) {
  auto& system = store.system;
  auto items = list_items(store);
  std::sort(items.begin(), items.end(),
            [](const Item& a, const Item& b) { return a.used < b.used; });
  const auto now = system.wall_clock();
  std::int64_t total = 0;
  for (const auto& item : items) total += is_work(item) ? 0 : item.bytes;
  std::int64_t freed = 0;
  for (const auto& item : items) {
    const auto idle = now - item.used;
    const bool is_due = is_work(item)
                            ? idle > kAbandonedAfter
                            : (total > limit || limit == 0) && idle >= item.section->protected_for;
    // On NFS, deleting a library that another host has mapped kills its process with SIGBUS.
    const bool may_be_mapped = is_one_of(item.section->name, {"mapped", "builds"}) &&
                               !system.volume(item.path).value_or(Volume{}).is_local;
    if (!is_due || may_be_mapped || !system.allows(path::parent(item.path), Access::write))
      continue;
    discard(store, item.path);
    // A racing publisher may lose its entry to this, which costs it only a rebuild.
    if (const auto key = path::parent(item.path);
        item.section->has_variants && system.list(key).empty()) {
      system.remove_tree(key);
    }
    freed += item.bytes;
    total -= is_work(item) ? 0 : item.bytes;
  }
  restart_tally(store, total);
  return freed;
}

void keep_under_cap(Store& store) {
  auto& system = store.system;
  Strings tally;  // the time of the last walk, the size then, and each addition since
  try {
    system.append(tally_file(store), formatted("{}\n", std::exchange(store.bytes_added, 0)));
    tally = split(system.read(tally_file(store)).value_or(""), "\n");
  } catch (const FileError&) {
    tally.clear();
  }
  const auto cap = store.settings.cache_size;
  std::int64_t size = 0;
  const auto number_at = [&](std::size_t line) { return leading_number(tally[line]).value_or(0); };
  for (std::size_t i = 1; i < tally.size() && size <= cap; ++i) {
    size += std::min(number_at(i), cap + 1);
  }
  // Evict to 5% below the cap, or each later build would pass it and walk the cache again.
  if (size > cap || tally.empty() || system.wall_clock() - number_at(0) > 24 * kHour) {
    evict(store, size > cap ? cap - cap / 20 : cap);
  }
}

}  // namespace torchmend
