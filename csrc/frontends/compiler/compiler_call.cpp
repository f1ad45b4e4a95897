#include "frontends/compiler/compiler_call.hpp"

#include "engine/reports.hpp"
#include "frontends/compiler/single_command.hpp"
#include "inspect/loadability.hpp"
#include "model/depfile.hpp"
#include "model/ninja_file.hpp"
#include "patch/patch.hpp"
#include "preflight/compiler_choice.hpp"
#include "preflight/preflight.hpp"
#include "toolchain/driver.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

Plan plan_of(const CompilerCall& call) {
  auto step = step_from_command(call.argv);
  for (const auto& option : step.options()) {
    const auto& file = option.value;
    if (!option.name.empty() || !ends_with_any(file, {".c", ".cc", ".cpp", ".cu", ".h", ".hpp"})) {
      continue;
    }
    if (!step.compiles()) step.kind = ends_with(file, ".cu") ? StepKind::cuda : StepKind::cxx;
    step.inputs = {file};
  }
  step.depfile = last_value(step.options(), "-MF").value_or("");
  Plan plan{call.directory, {step}};
  plan.uses_ninja = false;
  return plan;
}

Attempt attempt_of(Machine& machine, const CompilerCall& call, const Plan& plan,
                   const std::optional<std::string>& failure) {
  const auto& step = plan.steps.front();
  Attempt attempt{render(step.command) + "\n" + failure.value_or("")};
  if (failure) {
    attempt.failures.push_back({0, attempt.log});
    // To an old compiler, generated code may look like a syntax error. Torch's headers say more.
    if (call.author == Author::generator && step.kind == StepKind::cxx && !compiles_as_c(step)) {
      const auto guard = try_torch_guard(machine, step.program(), "");
      if (const auto finding = proven_by(guard, 0, {Code::compiler_too_old})) {
        attempt.failures.front().causes = {finding->diagnostic};
      }
    }
  } else if (call.author == Author::generator && step.links()) {
    const auto obstacle = load_obstacle(machine, path::join(plan.directory, step.output));
    if (obstacle && obstacle->code == Code::libstdcxx_too_old) attempt.add_failure(*obstacle, 0);
  }
  return attempt;
}

std::optional<std::string> run(Machine& machine, const Plan& plan) {
  const auto exit = machine.system.run({{"/bin/sh", "-c", "exec " + render(plan.steps[0].command)},
                                        machine.child_environment(plan.environment),
                                        plan.directory});
  if (exit.status == 0) return std::nullopt;
  return exit.output + (exit.status == 128 + 9 ? "Killed\n" : "");
}

// The build tool must watch the user's files, and not the private copies that were compiled.
void depend_on_originals(System& system, const Plan& plan) {
  const auto& step = plan.steps.front();
  const auto file = path::join(plan.directory, step.depfile);
  auto text = step.depfile.empty() ? std::nullopt : system.read(file);
  if (!text || step.porting.copies.empty()) return;
  for (const auto& each : step.porting.copies) {
    text = renamed_in_depfile(*text, each.copy, each.original);
  }
  system.write(file, *text);
}

template <typename Begin>
CallOutcome drive(Machine& machine, const CompilerCall& call, const Begin& begin) {
  const bool is_generated = call.author == Author::generator;
  const auto plan = plan_of(call);
  Request request{path::stem(plan.steps.front().source()), call.directory};
  request.is_jit = is_generated;
  RepairLoop loop(request, machine, plan, is_generated ? generated_command() : projects_command());
  begin(loop);
  while (const auto* next = loop.next_plan()) {
    loop.observe(attempt_of(machine, call, *next, run(machine, *next)));
  }
  CallOutcome outcome{loop.report()};
  if (outcome.report.ok) {
    for (const auto& each : loop.repaired_failures()) {
      outcome.repaired.push_back(each.finding.diagnostic);
    }
    depend_on_originals(machine.system, loop.plan());
  }
  if (!is_generated) record_patch(machine, request, plan, loop.plan(), outcome.report);
  finish_report(request, machine, outcome.report);
  return outcome;
}

}  // namespace

CallOutcome finish_call(Machine& machine, const CompilerCall& call,
                        const std::optional<std::string>& failure) {
  return drive(machine, call, [&](RepairLoop& loop) {
    loop.observe(attempt_of(machine, call, loop.plan(), failure));
  });
}

CallOutcome run_call(Machine& machine, const CompilerCall& call, const Diagnostics& known) {
  KnownFailures earlier;
  for (const auto& cause : known) earlier.push_back({{cause, 0}, {cause}});
  return drive(machine, call, [&](RepairLoop& loop) { loop.start(earlier); });
}

}  // namespace torchmend
