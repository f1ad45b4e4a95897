#include "cache/history.hpp"

#include "cache/keys.hpp"
#include "cache/manifest.hpp"

namespace torchmend {
namespace {

struct BuiltRow {
  static constexpr const char* kTag = "built";
  Nanoseconds time = 0;
  std::string directory;
  std::string reasons;
  auto fields() { return std::tie(time, directory, reasons); }
};

}  // namespace

Strings reasons_to_build(Machine& machine, const std::string& name, const std::string& directory,
                         const Rows& facts) {
  const auto last = machine.store.recall("history", machine.store.key({name}));
  if (!last) return {"the cache had no earlier build of it"};
  Strings reasons;
  for (const auto& fact : facts) {
    if (!has(*last, fact)) add_once(reasons, from_row<FactRow>(fact).label + " changed");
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
                  const Strings& reasons, Rows facts_and_manifest) {
  facts_and_manifest.push_back(
      to_row(BuiltRow{machine.system.wall_clock(), directory, join(reasons, "\n")}));
  machine.store.remember("history", machine.store.key({name}), facts_and_manifest);
}

std::optional<History> history_of(Machine& machine, const std::string& name) {
  const auto rows = machine.store.recall("history", machine.store.key({name}));
  if (!rows) return std::nullopt;
  const auto built = find_row<BuiltRow>(*rows).value_or(BuiltRow{});
  return History{built.time, built.directory, split(built.reasons, "\n"),
                 first_change(machine, Manifest(*rows), built.directory)};
}

}  // namespace torchmend
