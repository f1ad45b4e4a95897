// Knows which extension each cached library and object belongs to, for `torchmend cache info`. It
// never decides what is reused.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/entries.hpp"
#include "storage/eviction.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct EntryOwner {
  std::string name;
  std::string script;  // the setup.py, or the file that called load(); "" if not known
};

// Notes in a staged entry whose it is. The note is a file of its own, so that a listing need not
// read manifests, and earlier releases still take the entry.
Entry with_owner(Machine& machine, Entry staged, const EntryOwner& owner);

struct CachedExtension {
  EntryOwner owner;  // as its most recently used entry has it
  Nanoseconds used = 0;
  std::int64_t bytes = 0;
  int libraries = 0;
  int objects = 0;
  Strings torch_versions;
};

// The extensions that `items` belong to, the most recently used first.
std::vector<CachedExtension> extensions_in(Machine& machine, std::vector<CachedItem> items);

}  // namespace torchmend
