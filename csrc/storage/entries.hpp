// Stores compiled files in the cache, as <section>/<key>/<variant>/{artifact,entry}.
//
// An entry appears whole, by one rename, and never changes, so reading takes no lock. Variants of
// one key differ in their manifests. Eviction may take an entry at any moment: readers link the
// artifact elsewhere first, check it there, and treat any trouble as a miss.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "storage/store.hpp"

namespace torchmend {

struct Entry {
  std::string folder;
  Rows rows;  // the artifact's description, the manifest, and whatever the publisher added

  std::string artifact() const;
  std::string digest() const;
};

// Offers each entry under `key`, the most recently used first, until `take` accepts one.
std::optional<Entry> find_entry(Store& store, const std::string& section, const std::string& key,
                                const std::function<bool(const Entry&)>& take);

// Whether `file` is the entry's artifact, undamaged.
bool is_intact(System& system, const Entry& entry, const std::string& file);
// The dynamic loader treats hard links to one file as one library, so a library must be copied.
enum class Sharing { may_link, must_copy };

// Puts the artifact at `file`. False, and the entry is dropped, if it is damaged.
bool fetch(Store& store, const Entry& entry, const std::string& file,
           Sharing sharing = Sharing::may_link);

// Stages `file` in a new folder inside `scratch`, ready to be loaded from or published.
Entry stage(System& system, const Scratch& scratch, const std::string& file, Rows rows);
// Moves the staged folder into the cache, and returns its new path; "" if that failed.
std::string publish(Store& store, const std::string& section, const std::string& key,
                    const Entry& staged);
// Renames the folder away and then deletes it, so that readers do not see it half deleted.
void discard(Store& store, const std::string& folder);

}  // namespace torchmend
