// Repairs for GPU architectures that are unset, or that torch or nvcc does not accept.

#include "inspect/source_scanner.hpp"
#include "port/lockstep.hpp"
#include "preflight/preflight.hpp"
#include "preflight/user_targets.hpp"
#include "repair/repairs.hpp"
#include "toolchain/gpus.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// The visible GPUs; with none, those of torch's own architectures that nvcc supports.
Targets default_targets(Machine& machine, const Step& step) {
  std::vector<int> numbers = find_gpus(machine).capabilities;
  if (numbers.empty()) {
    const auto supported = supported_architectures(machine, step.program());
    for (const int number : torch_architectures(machine)) {
      if (supported.empty() || has(supported, number)) numbers.push_back(number);
    }
    if (numbers.empty() && !supported.empty()) numbers = {supported.front()};
  }
  std::sort(numbers.begin(), numbers.end());
  Targets targets;
  for (const int number : numbers) targets.push_back({number, "", false});
  if (!numbers.empty()) targets.push_back({numbers.back(), "", true});
  return targets;
}

// The targets that TORCH_CUDA_ARCH_LIST asks for, read more leniently than torch reads it.
Targets wanted_targets(const Case& problem, const Step& step, Plan& plan) {
  auto& machine = problem.machine;
  const auto list = lowercase(trim(machine.context.variable("TORCH_CUDA_ARCH_LIST")));
  if (list == "all") {
    Targets all;
    for (const int number : supported_architectures(machine, step.program())) {
      all.push_back({number, "", false});
    }
    return all;
  }
  if (!is_one_of(list, {"", "native", "auto"})) return parse_target_list(list).value_or(Targets{});
  plan.depends_on_gpus = true;
  return default_targets(machine, step);
}

Targets fill_in(const Case& problem, Plan& plan) {
  Targets targets;
  for (auto& step : plan.steps) {
    if (!step.runs_nvcc() || names_targets(step.command)) continue;
    targets = wanted_targets(problem, step, plan);
    step.command = with_targets(step.command, targets);
  }
  return targets;
}

std::string list_setting(const Case& problem, const Targets& targets) {
  return advise_list(problem.machine, problem.request, targets);
}

// The newest PTX that nvcc can make and that GPUs of `target`'s kind can run; nothing if `target`
// is older than all that nvcc knows.
std::optional<Target> stand_in(const Target& target, const std::vector<int>& supported) {
  const auto above = std::upper_bound(supported.begin(), supported.end(), target.number);
  if (above == supported.begin()) return std::nullopt;
  return Target{*(above - 1), "", true};
}

// What to build for when nvcc has dropped every requested architecture. Empty, with a note, if a
// visible GPU needs one of those, or nothing shows that the code is wanted on a newer one.
Targets replacement_targets(const Case& problem, const Targets& requested,
                            const std::vector<int>& supported) {
  auto& machine = problem.machine;
  auto& notes = problem.diagnostic().notes;
  for (const int capability : find_gpus(machine).capabilities) {
    if (capability >= supported.front()) continue;
    add_once(notes, formatted("this nvcc cannot build for the visible {} GPU",
                              capability_text(capability)));
    return {};
  }
  for (const auto& wanted : {user_targets(machine, problem.request), visible_targets(machine)}) {
    Targets usable;
    for (const auto& target : wanted) {
      const auto served = has(supported, target.number) ? target : stand_in(target, supported);
      if (served) add_once(usable, *served);
    }
    if (!usable.empty()) return usable;
  }
  const auto is_ptx = [](const Target& target) { return target.is_ptx; };
  if (std::any_of(requested.begin(), requested.end(), is_ptx)) {
    return {{supported.front(), "", false}, {supported.front(), "", true}};
  }
  add_once(notes,
           formatted("no requested architecture ({}) would remain, and neither a visible GPU nor "
                     "TORCH_CUDA_ARCH_LIST names another",
                     target_list_text(requested)));
  return {};
}

MaybeRemedy use_toolkit_with(const Case& problem, int needed, bool may_build_for_newer) {
  auto& machine = problem.machine;
  auto help = formatted("use CUDA {} or older, which still builds for {}, with a torch made for it",
                        needed >= 50   ? "12.9"
                        : needed >= 35 ? "11.8"
                                       : "10.2",
                        capability_text(needed));
  if (may_build_for_newer) {
    help += "; or name your GPU, as in: export TORCH_CUDA_ARCH_LIST=8.0";
  }
  problem.diagnostic().help = help;
  return switch_toolkit(problem, [&](const Toolkit& toolkit) {
    const bool can = has(supported_architectures(machine, toolkit.nvcc), needed);
    return can ? "" : formatted("it cannot build for {} either", capability_text(needed));
  });
}

}  // namespace

std::string lasting_targets(const Case& problem, const Step& step, const Targets& targets) {
  const auto listed = parse_target_list(problem.machine.context.variable("TORCH_CUDA_ARCH_LIST"));
  const auto in_use = targets_of(step.command);
  const auto comes_from_list = [&](const Target& target) {
    return has(targets, target) || !listed || listed->empty() || has(*listed, target);
  };
  if (problem.request.torch_chose_targets &&
      std::all_of(in_use.begin(), in_use.end(), comes_from_list)) {
    return list_setting(problem, targets);
  }
  return formatted(
      "change the project's -gencode or -arch flags to {}; `torchmend patch` prints the edit",
      target_list_text(targets));
}

MaybeRemedy supply_architectures(const Case& problem) {
  const CheckInput input{problem.request, problem.machine, problem.plan};
  if (input.open_refusal(TorchCheck::architectures).empty()) return std::nullopt;
  auto plan = problem.plan;
  plan.settled.push_back(TorchCheck::architectures);
  const auto targets = fill_in(problem, plan);
  const auto has_targets = [](const Step& step) {
    return !step.runs_nvcc() || names_targets(step.command);
  };
  if (!std::all_of(plan.steps.begin(), plan.steps.end(), has_targets)) {
    problem.diagnostic().help =
        "name the GPUs' compute capabilities: export TORCH_CUDA_ARCH_LIST='8.0;9.0+PTX'";
    return std::nullopt;
  }
  // Up to 2.8, torch wants a list even when the project's own flags make it needless.
  const auto built = targets.empty() ? targets_of(plan.first(StepKind::cuda)->command) : targets;
  return remedy_for(problem, plan,
                    targets.empty() ? "built for the project's own architecture flags"
                                    : "built for " + target_list_text(targets),
                    list_setting(problem, built));
}

// Torch adds no architecture once any flag has the letters "arch" in it, even in a path.
MaybeRemedy restore_architectures(const Case& problem) {
  if (problem.step() == nullptr || names_targets(problem.step()->command)) return std::nullopt;
  auto plan = problem.plan;
  const auto targets = fill_in(problem, plan);
  if (targets.empty()) return std::nullopt;
  return remedy_for(
      problem, plan,
      formatted("built for {}; torch had added no architecture, as another flag contains \"arch\"",
                target_list_text(targets)),
      formatted("pass {} to nvcc", targets.front().flag()));
}

MaybeRemedy fit_architectures_to_nvcc(const Case& problem) {
  auto& machine = problem.machine;
  if (problem.step() == nullptr) return std::nullopt;
  const auto supported = supported_architectures(machine, problem.step()->program());
  if (supported.empty()) return std::nullopt;
  const auto is_known = [&](const Target& target) {
    return has(supported, target.number) &&
           (target.suffix.empty() || problem.diagnostic().subject != target.virtual_name());
  };
  auto plan = problem.plan;
  Strings changes;
  Targets result;
  auto grade = Grade::safe;
  for (auto& step : plan.steps) {
    const auto targets = step.runs_nvcc() ? targets_of(step.command) : Targets{};
    if (std::all_of(targets.begin(), targets.end(), is_known)) continue;
    Targets fitted;
    Targets dropped;
    for (const auto& target : targets) {
      const auto name = capability_text(target.number) + target.suffix;
      const auto replacement = is_known(target) ? target : stand_in(target, supported);
      add_once(fitted, replacement.value_or(target));
      if (!replacement) {
        dropped.push_back(target);
        add_once(changes, formatted("dropped {}, which this nvcc no longer supports", name));
      } else if (!is_known(target)) {
        add_once(changes,
                 formatted("served {} by PTX for {}", name, capability_text(replacement->number)));
      }
    }
    const bool drops_all = dropped.size() == targets.size();
    result = drops_all ? replacement_targets(problem, targets, supported)
                       : after_dropping(problem, fitted, dropped);
    if (result.empty()) {
      const auto& gpus = find_gpus(machine).capabilities;
      const bool has_old_gpu = !gpus.empty() && gpus.front() < supported.front();
      return use_toolkit_with(problem, has_old_gpu ? gpus.front() : dropped.front().number,
                              gpus.empty());
    }
    // Many lists end before today's GPUs, and have no PTX.
    for (const int capability :
         dropped.empty() ? std::vector<int>{} : find_gpus(machine).capabilities) {
      if (drops_all || any_runs_on(result, capability) || !has(supported, capability)) continue;
      result.push_back({capability});
      add_once(changes, formatted("added the visible {} GPU", capability_text(capability)));
    }
    if (drops_all) {
      plan.depends_on_architecture_list = true;
      add_once(changes, "built for " + target_list_text(result));
    }
    if (drops_all && targets.back().number < 70 && result.back().number >= 70) {
      const auto place = port::find_lockstep(SourceScanner(machine, plan).scan(step).unit);
      if (!place.empty()) {
        grade = Grade::risky;
        add_once(changes, place +
                              " relies on warps in lockstep, which ends with sm_70: check its "
                              "results, or add __syncwarp()");
      }
    } else if (!drops_all && may_be_needed_elsewhere(problem, dropped)) {
      grade = Grade::risky;
    }
    plan.depends_on_gpus |= !dropped.empty();
    step.command = with_targets(step.command, result);
  }
  if (changes.empty()) return std::nullopt;
  return remedy_for(problem, plan, join(changes, "; "),
                    lasting_targets(problem, *problem.step(), result), grade);
}

}  // namespace torchmend
