// Names and fills the cache entry of a load()'s library, for a real call and a guessed one alike.
#pragma once

#include "engine/repair_loop.hpp"
#include "frontends/load/cached_builder.hpp"

namespace torchmend {

struct LibraryKey {
  // Throws LeftToTorch for a build that writes more than its objects.
  LibraryKey(Machine& machine, const Request& request, const Plan& plan);

  Rows plan_facts;
  Rows facts;  // those and the sources
  std::string entry;
  std::string lease;
  std::string ahead_log;  // under "speed": the output of a guess, until a verbose call shows it
};

struct BuiltLibrary {
  Rows rows;
  std::string published;  // its folder in the cache; "" if it may not be kept
};

// Call this once `builder` has made the plan of `loop`.
BuiltLibrary publish_library(Machine& machine, const LibraryKey& key, CachedBuilder& builder,
                             const RepairLoop& loop);

}  // namespace torchmend
