#include "frontends/load/guessed_load.hpp"

#include "cache/history.hpp"
#include "cache/lookup.hpp"
#include "engine/look_ahead.hpp"
#include "frontends/load/library_entry.hpp"
#include "frontends/torch/capture.hpp"
#include "frontends/torch/commands.hpp"
#include "speed/launcher_setup.hpp"

namespace torchmend {

void load_ahead(Request request, Machine& machine, Ticket& ticket) {
  const auto build_folder = request.directory;
  const Scratch folder(machine.store);
  request.directory = folder.path();
  const auto captured = capture(request, machine);
  const LibraryKey key(machine, request, captured);
  // Its call would wait for a result that cannot be cached, and then compile it again.
  const auto uncached = key.entry + "-uncached";
  if (!may_guess(machine, captured) || machine.store.recall("speed", uncached)) return;
  ticket.want({static_cast<int>(captured.steps.size()) - 1});
  Lease lease(machine.store, key.lease);
  const auto suits = [&](const Entry& entry) {
    return suits_narrowing(may_narrow(machine.settings), entry.rows);
  };
  if (!ticket.wait_for_turn(lease) || find_cached_library(machine, key.entry, captured, suits)) {
    return;
  }

  const auto reasons = reasons_to_build(machine, request.name, build_folder, key.facts);
  const FailureCache failures(machine, captured, key.plan_facts);
  const Console silence;
  CachedBuilder builder({request, machine, silence, &ticket});
  RepairLoop loop(request, machine, captured, build_commands());
  Attempt attempt;
  for (loop.start(failures.recall()); loop.next_plan() != nullptr; loop.observe(attempt)) {
    attempt = builder.make(loop.plan());
  }
  failures.keep(loop.repaired_failures());
  if (!builder.manifest().gap().empty()) machine.store.remember("speed", uncached, {});
  // Repairs and warnings are for the real call to announce and record. It then only has to link.
  const auto report = loop.report();
  if (!report.ok || !report.repairs.empty() || !report.diagnostics.empty()) return;
  machine.store.remember("speed", key.ahead_log, {{attempt.log}});
  auto rows = publish_library(machine, key, builder, loop).rows;
  append(rows, key.facts);
  record_build(machine, request.name, build_folder, reasons, rows);
}

}  // namespace torchmend
