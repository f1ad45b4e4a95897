#include "frontends/load/library_entry.hpp"

#include "cache/keys.hpp"
#include "frontends/load/library_loader.hpp"
#include "toolchain/dependency_files.hpp"
#include "toolchain/flat_options.hpp"

namespace torchmend {

LibraryKey::LibraryKey(Machine& machine, const Request& request, const Plan& plan)
    : plan_facts(torchmend::plan_facts(machine, request, plan)), facts(plan_facts) {
  for (const auto& step : plan.steps) {
    const auto options = flat_options(machine, plan, step);
    // Under TORCHMEND_NO_COMPILE no compiler runs, so the user's own dependency file is no
    // obstacle.
    const bool needs_depfile = !machine.settings.no_compile && has_own_depfile(step, options);
    if (needs_depfile || has_side_files(options)) throw LeftToTorch("files beside the objects");
  }
  append(facts, source_facts(machine, plan, plan.steps));
  entry = key_of(machine, facts);
  lease = machine.store.key({entry, std::to_string(static_cast<int>(machine.settings.repair))});
  ahead_log = entry + "-ahead";
}

BuiltLibrary publish_library(Machine& machine, const LibraryKey& key, CachedBuilder& builder,
                             const RepairLoop& loop) {
  const auto& plan = loop.plan();
  // The repairs are part of the result, so it also depends on what made them necessary.
  auto manifest = builder.manifest();
  manifest.merge(loop.failed_inputs());
  BuiltLibrary library{manifest.rows()};
  append(library.rows, rows_about(machine, plan, loop.report()));
  // This check also saves the first warm load from looking through torch's headers.
  if (builder.changed_input().empty() &&
      first_change(machine, manifest, plan.directory, Trees::if_sources_were_saved).empty()) {
    library.published =
        publish(machine.store, "libraries", key.entry, builder.stage_result(library.rows));
  }
  return library;
}

}  // namespace torchmend
