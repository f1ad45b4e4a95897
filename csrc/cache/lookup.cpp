#include "cache/lookup.hpp"

#include "cache/old_entries.hpp"

namespace torchmend {

std::optional<Entry> find_valid_entry(Machine& machine, const std::string& section,
                                      const std::string& key, const Plan& plan,
                                      const std::vector<Step>& steps,
                                      const std::function<bool(const Entry&)>& take,
                                      std::set<Row>* verified) {
  const auto trees = section == "libraries" ? Trees::if_sources_were_saved : Trees::always;
  return find_entry(machine.store, section, key, [&](const Entry& entry) {
    const Manifest manifest(entry.rows);
    return first_change(machine, manifest, plan.directory, trees, verified).empty() &&
           (!manifest.is_old() ||
            reason_to_distrust(machine, plan, steps, entry, manifest).empty()) &&
           take(entry);
  });
}

}  // namespace torchmend
