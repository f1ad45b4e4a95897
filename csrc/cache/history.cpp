#include "cache/history.hpp"

#include "cache/manifest.hpp"

namespace torchmend {

Strings reasons_to_build(Machine& machine, const std::string& name, const std::string& directory,
                         const Records& facts) {
  const auto last = machine.store.recall("history", machine.store.key({name}));
  if (!last) return {"the cache had no earlier build of it"};
  Strings reasons;
  for (const auto& fact : facts) {
    if (!has(*last, fact)) add_once(reasons, field(fact, 1) + " changed");
  }
  if (const auto change = first_change(machine, Manifest(*last), directory); !change.empty()) {
    add_once(reasons, change);
  }
  if (reasons.empty()) {
    reasons.emplace_back(
        "its entry was evicted or damaged, or needs other GPUs or repair settings");
  }
  return reasons;
}

void record_build(Machine& machine, const std::string& name, const std::string& directory,
                  const Strings& reasons, Records facts_and_manifest) {
  facts_and_manifest.push_back(
      {"built", std::to_string(machine.system.wall_clock()), directory, join(reasons, "\n")});
  machine.store.remember("history", machine.store.key({name}), facts_and_manifest);
}

std::optional<History> history_of(Machine& machine, const std::string& name) {
  const auto rows = machine.store.recall("history", machine.store.key({name}));
  if (!rows) return std::nullopt;
  const auto built = record_tagged(*rows, "built");
  return History{number_field(built, 1), field(built, 2), split(field(built, 3), "\n"),
                 first_change(machine, Manifest(*rows), field(built, 2))};
}

}  // namespace torchmend
