// Drops the GPU architectures for which a file does not compile, provided that another one remains
// and no visible GPU needs them.

#include "diagnose/arch_features.hpp"
#include "diagnose/diagnose.hpp"
#include "preflight/user_archs.hpp"
#include "repair/choosers.hpp"
#include "toolchain/gpus.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Compiles the step's device code for one architecture; gives the errors if that fails.
Diagnostics errors_for(const Case& problem, const Arch& arch) {
  auto& machine = problem.machine;
  const Scratch scratch(machine.store);
  auto step = *problem.step();
  step.remove({"-c", "-o", "-MF", "-MD", "-MMD", "--generate-dependencies-with-compile"});
  step.command = with_archs(step.command, {{arch.number, arch.suffix, false}});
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
Archs failing_archs(const Case& problem, const Archs& archs, int least, std::string& proof) {
  if (archs.back().number < least || archs.front().number == archs.back().number) {
    return archs;
  }
  const bool is_replay = !proof.empty();
  Archs failing;
  for (const auto& arch : archs) {
    if (!has(split(proof, " "), arch.virtual_name())) {
      if (is_replay || !blames_architecture(errors_for(problem, arch))) break;
      proof += arch.virtual_name() + " ";
    }
    failing.push_back(arch);
  }
  return failing;
}

}  // namespace

Archs after_dropping(const Case& problem, const Archs& archs, const Archs& dropped,
                     Strings& notes) {
  if (dropped.empty()) return archs;
  Archs kept;
  std::copy_if(archs.begin(), archs.end(), std::back_inserter(kept),
               [&](const Arch& arch) { return !has(dropped, arch); });
  if (kept.empty()) {
    add_once(notes,
             formatted("no requested architecture ({}) would remain", arch_list_text(archs)));
    return {};
  }
  // The dropped PTX also served GPUs newer than any on the list, so the newest remaining
  // architecture gets PTX instead.
  const auto is_ptx = [](const Arch& arch) { return arch.is_ptx; };
  if (std::any_of(dropped.begin(), dropped.end(), is_ptx) &&
      std::none_of(kept.begin(), kept.end(), is_ptx)) {
    const auto newest = *std::max_element(kept.begin(), kept.end());
    kept.push_back({newest.number, newest.suffix, true});
  }
  for (const int capability : find_gpus(problem.machine).capabilities) {
    if (any_runs_on(dropped, capability) && !any_runs_on(kept, capability)) {
      add_once(notes, formatted("the visible {} GPU needs {}, so it cannot be dropped",
                                capability_text(capability), arch_list_text(dropped)));
      return {};
    }
  }
  return kept;
}

Grade grade_of_dropping(const Case& problem, const Archs& dropped, Strings& notes) {
  // The result of a load() is cached by the GPUs that were visible, so it serves no other.
  if (problem.request.is_jit) return Grade::safe;
  if (dropped.empty() || !find_gpus(problem.machine).capabilities.empty()) return Grade::safe;
  const auto asked = user_archs(problem.machine, problem.request);
  const auto is_asked = [&](const Arch& arch) { return has(asked, arch); };
  if (std::none_of(dropped.begin(), dropped.end(), is_asked)) return Grade::safe;
  add_once(notes,
           formatted("no GPU is visible to show that {} is not needed", arch_list_text(dropped)));
  return Grade::risky;
}

Choice drop_old_architectures(const Case& problem) {
  const auto* step = problem.step();
  if (step == nullptr || step->kind != StepKind::cuda) return {};
  const auto archs = archs_of(step->command);
  if (archs.empty()) return {};
  int least = 0;
  for (const auto& error : problem.step_errors) {
    if (error.code == Code::arch_too_old) least = std::max(least, least_architecture(error));
  }
  Choice choice;
  choice.proof = problem.finding.proof;
  if (const int exact = exact_architecture(problem.diagnostic()); exact > 0) {
    choice.advice = formatted(
        "this instruction needs the target sm_{}a, which runs on GPUs of {} alone; to build for "
        "those, {}",
        exact, capability_text(exact), lasting_archs(problem, *step, {{exact, "a", false}}));
  } else if (least > 0) {
    choice.advice = formatted(
        "this code needs a GPU of {} or newer; to build for those, {}", capability_text(least),
        lasting_archs(problem, *step, {{least, "", false}, {least, "", true}}));
  }
  const auto dropped = failing_archs(problem, archs, least, choice.proof);
  const auto kept = after_dropping(problem, archs, dropped, choice.notes);
  if (kept.empty() || dropped.empty()) return choice;
  auto edited = *step;
  edited.command = with_archs(step->command, kept);
  const auto description = formatted("dropped {} for {}, which does not compile there",
                                     arch_list_text(dropped), path::name(step->source()));
  choice.fix = Fix{EditSteps{{{*problem.finding.step, edited}},
                             description,
                             lasting_archs(problem, *step, kept),
                             has_own_archs(problem, *step, kept)},
                   grade_of_dropping(problem, dropped, choice.notes)};
  choice.fix->depends_on_gpus = true;
  return choice;
}

}  // namespace torchmend
