#include "cache/lookup.hpp"

#include "util/path.hpp"

namespace torchmend {

std::optional<Entry> find_valid_entry(Machine& machine, const std::string& section,
                                      const std::string& key, const Plan& plan,
                                      const std::function<bool(const Entry&)>& take,
                                      std::set<Row>* verified) {
  auto trees = Trees::always;
  if (section == "libraries") {
    const bool is_there =
        machine.system.exists(path::join(plan.directory, plan.steps.back().output));
    trees = is_there ? Trees::if_sources_were_saved : Trees::as_the_library_has_gone;
  }
  return find_entry(machine.store, section, key, [&](const Entry& entry) {
    return first_change(machine, Manifest(entry.rows), plan.directory, trees, verified).empty() &&
           take(entry);
  });
}

}  // namespace torchmend
