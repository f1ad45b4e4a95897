#include "build/in_place.hpp"

#include <numeric>

#include "build/capture.hpp"
#include "build/mender.hpp"
#include "build/outcome.hpp"
#include "cache/keys.hpp"
#include "cache/manifest.hpp"

namespace torchmend {

Report build_in_place(Request request, Machine& machine, const Console& console,
                      ToolChoices& choices) {
  auto plan = capture(request, machine);
  follow_choices(machine, choices, plan);
  auto report = guarded([&] {
    const Runner runner{request, machine, console};
    const Scratch scratch(machine.store);
    const Memory memory(machine, plan, plan_facts(machine, request, plan));
    Mender mender(request, machine, plan);
    const auto execute = [&](const Plan& current) {
      std::vector<std::size_t> all(current.steps.size());
      std::iota(all.begin(), all.end(), 0);
      return runner.run(current, all, scratch);
    };
    auto result = mender.build(execute, memory.recall());
    auto lessons = mender.lessons();
    // The headers behind a file are not known here, and an architecture needs fresh proof.
    for (auto& lesson : lessons) lesson.finding.proof.clear();
    memory.keep(lessons, [&](std::size_t step) {
      return Records{file_row(machine.system, plan.directory, mender.plan().steps[step].source())};
    });
    choices = mender.plan().choices;
    return result;
  });
  finish_report(request, machine, report);
  return report;
}

Report check_only(Request request, Machine& machine, ToolChoices& choices) {
  auto plan = capture(request, machine);
  follow_choices(machine, choices, plan);
  return guarded([&] {
    Mender mender(request, machine, plan);
    auto report = mender.check();
    choices = mender.plan().choices;
    return report;
  });
}

}  // namespace torchmend
