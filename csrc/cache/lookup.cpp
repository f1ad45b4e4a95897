#include "cache/lookup.hpp"

#include "util/path.hpp"

namespace torchmend {

std::optional<Entry> find_cached_library(Machine& machine, const std::string& key, const Plan& plan,
                                         const std::function<bool(const Entry&)>& take) {
  const bool is_there = machine.system.exists(path::join(plan.directory, plan.steps.back().output));
  const auto trees = is_there ? Trees::if_sources_were_saved : Trees::as_the_library_has_gone;
  return find_entry(machine.store, "libraries", key, [&](const Entry& entry) {
    return first_change(machine, Manifest(entry.rows), plan.directory, trees).empty() &&
           take(entry);
  });
}

}  // namespace torchmend
