// Drops the GPU architectures for which a file does not compile, provided that another one remains
// and no visible GPU needs them.

#include "diagnose/arch_features.hpp"
#include "diagnose/diagnose.hpp"
#include "preflight/user_targets.hpp"
#include "repair/repairs.hpp"
#include "toolchain/gpus.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Compiles the step's device code for one architecture; gives the errors if that fails.
Diagnostics errors_for(const Case& problem, const Target& target) {
  auto& machine = problem.machine;
  const Scratch scratch(machine.store);
  auto step = *problem.step();
  step.remove({"-c", "-o", "-MF", "-MD", "-MMD", "--generate-dependencies-with-compile"});
  step.command = with_targets(step.command, {{target.number, target.suffix, false}});
  step.add({"-cubin", "-o", scratch / "probe.cubin"});
  const auto line = render(step.command);
  const auto exit = machine.system.run({{"/bin/sh", "-c", "exec " + line},
                                        machine.child_environment(problem.plan.environment),
                                        problem.plan.directory,
                                        kHour});
  return exit.status == 0 ? Diagnostics{} : diagnose(line + "\n" + exit.output);
}

bool blames_architecture(const Diagnostics& errors) {
  return std::any_of(errors.begin(), errors.end(),
                     [](const Diagnostic& error) { return error.code == Code::arch_too_old; });
}

// The log does not say which architecture failed, so each is tried, oldest first.
Targets failing_targets(const Case& problem, const Targets& targets, int least) {
  if (targets.back().number < least || targets.front().number == targets.back().number) {
    return targets;
  }
  auto& proof = problem.finding.proof;
  const bool is_replay = !proof.empty();
  Targets failing;
  for (const auto& target : targets) {
    if (!has(split(proof, " "), target.virtual_name())) {
      if (is_replay || !blames_architecture(errors_for(problem, target))) break;
      proof += target.virtual_name() + " ";
    }
    failing.push_back(target);
  }
  return failing;
}

}  // namespace

Targets after_dropping(const Case& problem, const Targets& targets, const Targets& dropped) {
  if (dropped.empty()) return targets;
  Targets kept;
  std::copy_if(targets.begin(), targets.end(), std::back_inserter(kept),
               [&](const Target& target) { return !has(dropped, target); });
  auto& notes = problem.diagnostic().notes;
  if (kept.empty()) {
    add_once(notes,
             formatted("no requested architecture ({}) would remain", target_list_text(targets)));
    return {};
  }
  // The dropped PTX also served GPUs newer than any on the list, so the newest remaining target
  // gets PTX instead.
  const auto is_ptx = [](const Target& target) { return target.is_ptx; };
  if (std::any_of(dropped.begin(), dropped.end(), is_ptx) &&
      std::none_of(kept.begin(), kept.end(), is_ptx)) {
    const auto newest = *std::max_element(kept.begin(), kept.end());
    kept.push_back({newest.number, newest.suffix, true});
  }
  for (const int capability : find_gpus(problem.machine).capabilities) {
    if (any_runs_on(dropped, capability) && !any_runs_on(kept, capability)) {
      add_once(notes, formatted("the visible {} GPU needs {}, so it cannot be dropped",
                                capability_text(capability), target_list_text(dropped)));
      return {};
    }
  }
  return kept;
}

bool may_be_needed_elsewhere(const Case& problem, const Targets& dropped) {
  // The result of a load() is cached by the GPUs that were visible, so it serves no other.
  if (problem.request.is_jit) return false;
  if (dropped.empty() || !find_gpus(problem.machine).capabilities.empty()) return false;
  const auto asked = user_targets(problem.machine, problem.request);
  const auto is_asked = [&](const Target& target) { return has(asked, target); };
  if (std::none_of(dropped.begin(), dropped.end(), is_asked)) return false;
  add_once(problem.diagnostic().notes,
           formatted("no GPU is visible to show that {} is not needed", target_list_text(dropped)));
  return true;
}

MaybeRemedy drop_old_architectures(const Case& problem) {
  const auto* step = problem.step();
  if (step == nullptr || step->kind != StepKind::cuda) return std::nullopt;
  const auto targets = targets_of(step->command);
  if (targets.empty()) return std::nullopt;
  int least = 0;
  for (const auto& error : problem.step_errors) {
    if (error.code == Code::arch_too_old) least = std::max(least, least_architecture(error));
  }
  if (least > 0) {
    problem.diagnostic().help = formatted(
        "this code needs a GPU of {} or newer; to build for those, {}", capability_text(least),
        lasting_targets(problem, *step, {{least, "", false}, {least, "", true}}));
  }
  const auto dropped = failing_targets(problem, targets, least);
  const auto kept = after_dropping(problem, targets, dropped);
  if (kept.empty() || dropped.empty()) return std::nullopt;
  auto plan = problem.plan;
  plan.steps[*problem.finding.step].command = with_targets(step->command, kept);
  plan.depends_on_gpus = true;
  return remedy_for(problem, plan,
                    formatted("dropped {} for {}, which does not compile there",
                              target_list_text(dropped), path::name(step->source())),
                    lasting_targets(problem, *step, kept),
                    may_be_needed_elsewhere(problem, dropped) ? Grade::risky : Grade::safe);
}

}  // namespace torchmend
