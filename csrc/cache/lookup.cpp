#include "cache/lookup.hpp"

namespace torchmend {

std::optional<Entry> find_valid_entry(Machine& machine, const std::string& section,
                                      const std::string& key, const Plan& plan,
                                      const std::function<bool(const Entry&)>& take,
                                      std::set<Row>* verified) {
  const auto trees = section == "libraries" ? Trees::if_sources_were_saved : Trees::always;
  return find_entry(machine.store, section, key, [&](const Entry& entry) {
    return first_change(machine, Manifest(entry.rows), plan.directory, trees, verified).empty() &&
           take(entry);
  });
}

}  // namespace torchmend
