#include "build/in_place.hpp"

#include <numeric>

#include "build/capture.hpp"
#include "build/failure_inputs.hpp"
#include "build/mender.hpp"
#include "build/outcome.hpp"
#include "cache/keys.hpp"
#include "cache/manifest.hpp"
#include "cache/upkeep.hpp"
#include "inspect/loadability.hpp"
#include "report/code_reference.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

Report run_mended(const Runner& runner, Plan& plan, const std::optional<Diagnostic>& known_cause) {
  auto& machine = runner.machine;
  const Scratch scratch(machine.store);
  const Memory memory(machine, plan, plan_facts(machine, runner.request, plan));
  auto known = memory.recall();
  if (known_cause) known.push_back({{*known_cause}, {*known_cause}});
  Mender mender(runner.request, machine, plan);
  ChangeWatch watch(machine.system);
  const auto execute = [&](const Plan& current) {
    std::vector<std::size_t> all(current.steps.size());
    std::iota(all.begin(), all.end(), 0);
    start_watching(machine, current, watch);
    auto attempt = runner.run(current, all, scratch);
    attach_inputs(machine, current, watch, attempt);
    return attempt;
  };
  auto report = mender.build(execute, known);
  plan = mender.plan();
  auto lessons = mender.lessons();
  lessons.erase(std::remove_if(lessons.begin(), lessons.end(),
                               [](const Lesson& lesson) { return !lesson.finding.step; }),
                lessons.end());
  memory.keep(lessons);
  return report;
}

// What cannot be mended only warns: the wheel may be meant for another machine.
void see_that_it_loads(const Runner& runner, Plan& plan, Carryover& carryover, Report& report) {
  auto& machine = runner.machine;
  constexpr int kMostLibraries = 8;
  for (int round = 0; round < kMostLibraries && report.ok; ++round) {
    const auto obstacle =
        load_obstacle(machine, path::join(plan.directory, plan.steps.back().output));
    if (!obstacle) return;
    Finding finding{*obstacle};
    const auto remedy = find_remedy({runner.request, machine, plan, finding, {*obstacle}});
    const bool needs_compiles = obstacle->code == Code::libstdcxx_too_old;
    if (!remedy || !machine.settings.allows(remedy->repair.grade) ||
        (needs_compiles && !carryover.may_ask_for_second_round)) {
      finding.diagnostic.severity = Severity::warning;
      if (finding.diagnostic.help.empty()) finding.diagnostic.help = default_help(obstacle->code);
      report.diagnostics.push_back(finding.diagnostic);
      return;
    }
    if (needs_compiles) {
      carryover.lesson = obstacle;
      return;
    }
    auto relinked = run_mended(runner, plan, obstacle);
    append(relinked.diagnostics, report.diagnostics);
    relinked.repairs.insert(relinked.repairs.begin(), report.repairs.begin(), report.repairs.end());
    report = relinked;
  }
}

}  // namespace

Report build_in_place(Request request, Machine& machine, const Console& console,
                      Carryover& carryover) {
  auto plan = capture(request, machine);
  follow_choices(machine, carryover.choices, plan);
  auto report = guarded([&] {
    const Runner runner{request, machine, console};
    auto result = run_mended(runner, plan, carryover.lesson);
    carryover.choices = plan.choices;
    if (plan.steps.back().kind == StepKind::link) {
      see_that_it_loads(runner, plan, carryover, result);
    }
    return result;
  });
  finish_report(request, machine, report);
  keep_under_cap(machine.store);
  return report;
}

Report check_only(Request request, Machine& machine, Carryover& carryover) {
  auto plan = capture(request, machine);
  follow_choices(machine, carryover.choices, plan);
  return guarded([&] {
    Mender mender(request, machine, plan);
    auto report = mender.check();
    carryover.choices = mender.plan().choices;
    return report;
  });
}

}  // namespace torchmend
