// Decides when to make a precompiled header. Making one costs about two compiles, which
// a single small build never earns back. So it waits for a build with many files, or until earlier
// builds have shown that the header would be reused.
#pragma once

#include <string>

#include "storage/store.hpp"

namespace torchmend {

// What the process that runs the build knows, and a single compile does not.
struct BuildCapacity {
  std::string build;        // the same for all compiles that count as one build
  bool has_memory = false;  // for one more compiler, and a large one
  bool has_idle_processor = false;
  bool has_many_files = false;  // this build alone would earn back the header's cost
};

// When to make the header, relative to the build's compiles. Only a build with many files waits for
// it, as that saves time overall. For any other it is made in the background.
enum class When { never, before, beside, after };

// Counts, in the cache, the builds that could have used one family's header (shared_headers.hpp),
// and the attempts to make it.
class PchPolicy {
 public:
  PchPolicy(Store& store, std::string family, const BuildCapacity& capacity);

  When when_to_make() const;
  void note_build();
  void note_making();

 private:
  void read();
  void save();

  Store& store_;
  std::string family_;
  const BuildCapacity& capacity_;
  Strings builds_;  // since the last attempt
  std::int64_t attempts_ = 0;
};

}  // namespace torchmend
