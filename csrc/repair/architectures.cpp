// Repairs for GPU architectures that are unset, or that torch or nvcc does not accept.

#include "inspect/source_scanner.hpp"
#include "port/lockstep.hpp"
#include "preflight/preflight.hpp"
#include "preflight/user_archs.hpp"
#include "repair/choosers.hpp"
#include "toolchain/gpus.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// The visible GPUs; with none, those of torch's own architectures that nvcc supports.
Archs default_archs(Machine& machine, const std::string& nvcc) {
  std::vector<int> numbers = find_gpus(machine).capabilities;
  if (numbers.empty()) {
    const auto supported = supported_architectures(machine, nvcc);
    for (const int number : torch_architectures(machine)) {
      if (supported.empty() || has(supported, number)) numbers.push_back(number);
    }
    if (numbers.empty() && !supported.empty()) numbers = {supported.front()};
  }
  std::sort(numbers.begin(), numbers.end());
  Archs archs;
  for (const int number : numbers) archs.push_back({number, "", false});
  if (!numbers.empty()) archs.push_back({numbers.back(), "", true});
  return archs;
}

// The architectures that TORCH_CUDA_ARCH_LIST asks for, read more leniently than torch reads it.
Choice use_wanted_archs(const Case& problem) {
  auto& machine = problem.machine;
  const auto list = lowercase(trim(machine.context.variable("TORCH_CUDA_ARCH_LIST")));
  const bool is_open = is_one_of(list, {"", "native", "auto"});
  Archs archs;
  if (list == "all") {
    for (const int number : supported_architectures(machine, problem.tools.nvcc)) {
      archs.push_back({number, "", false});
    }
  } else {
    archs = is_open ? default_archs(machine, problem.tools.nvcc)
                    : parse_arch_list(list).value_or(Archs{});
  }
  if (archs.empty()) return {};
  Fix fix{UseArchitectures{archs}};
  fix.depends_on_gpus = is_open;
  return {fix};
}

// The newest PTX that nvcc can make and that GPUs of `arch`'s kind can run; nothing if `arch`
// is older than all that nvcc knows.
std::optional<Arch> stand_in(const Arch& arch, const std::vector<int>& supported) {
  const auto above = std::upper_bound(supported.begin(), supported.end(), arch.number);
  if (above == supported.begin()) return std::nullopt;
  return Arch{*(above - 1), "", true};
}

// What to build for when nvcc has dropped every requested architecture. Empty, with a note, if a
// visible GPU needs one of those, or nothing shows that the code is wanted on a newer one.
Archs replacement_archs(const Case& problem, const Archs& requested,
                        const std::vector<int>& supported, Strings& notes) {
  auto& machine = problem.machine;
  for (const int capability : find_gpus(machine).capabilities) {
    if (capability >= supported.front()) continue;
    add_once(notes, formatted("this nvcc cannot build for the visible {} GPU",
                              capability_text(capability)));
    return {};
  }
  for (const auto& wanted : {user_archs(machine, problem.request), visible_archs(machine)}) {
    Archs usable;
    for (const auto& arch : wanted) {
      const auto served = has(supported, arch.number) ? arch : stand_in(arch, supported);
      if (served) add_once(usable, *served);
    }
    if (!usable.empty()) return usable;
  }
  const auto is_ptx = [](const Arch& arch) { return arch.is_ptx; };
  if (std::any_of(requested.begin(), requested.end(), is_ptx)) {
    return {{supported.front(), "", false}, {supported.front(), "", true}};
  }
  add_once(notes,
           formatted("no requested architecture ({}) would remain, and neither a visible GPU nor "
                     "TORCH_CUDA_ARCH_LIST names another",
                     arch_list_text(requested)));
  return {};
}

Choice use_toolkit_with(const Case& problem, int needed, bool may_build_for_newer,
                        const Strings& notes) {
  auto& machine = problem.machine;
  auto help = formatted(
      "use CUDA {} or older, which still builds for {}, in a new environment with a torch made for "
      "it",
      needed >= 50   ? "12.9"
      : needed >= 35 ? "11.8"
                     : "10.2",
      capability_text(needed));
  if (may_build_for_newer) {
    help += "; or name your GPU, as in: export TORCH_CUDA_ARCH_LIST=8.0";
  }
  auto choice = switch_toolkit(problem, [&](const Toolkit& toolkit) {
    const bool can = has(supported_architectures(machine, toolkit.nvcc), needed);
    return can ? "" : formatted("it cannot build for {} either", capability_text(needed));
  });
  choice.advice = help;
  choice.notes.insert(choice.notes.begin(), notes.begin(), notes.end());
  return choice;
}

}  // namespace

bool has_own_archs(const Case& problem, const Step& step, const Archs& archs) {
  const auto listed = parse_arch_list(problem.machine.context.variable("TORCH_CUDA_ARCH_LIST"));
  const auto in_use = archs_of(step.command);
  const auto comes_from_list = [&](const Arch& arch) {
    return has(archs, arch) || !listed || listed->empty() || has(*listed, arch);
  };
  return !problem.request.torch_chose_archs ||
         !std::all_of(in_use.begin(), in_use.end(), comes_from_list);
}

std::string lasting_archs(const Case& problem, const Step& step, const Archs& archs) {
  if (!has_own_archs(problem, step, archs)) {
    return advise_list(problem.request, archs);
  }
  // Only a Python script's flags can be edited, and not those of CMake or make.
  const bool can_patch =
      !problem.request.script.empty() && problem.machine.settings.allows(Grade::safe);
  return formatted("change the project's -gencode or -arch flags to {}{}", arch_list_text(archs),
                   can_patch ? "; `torchmend patch` prints the edit" : "");
}

Choice supply_architectures(const Case& problem) {
  if (!problem.tools.lacks_architectures) return {};
  const auto& steps = problem.plan.steps;
  const auto lacks_archs = [](const Step& step) {
    return step.runs_nvcc() && !names_archs(step.command);
  };
  // Up to 2.8, torch wants a list even when the project's own flags make it needless.
  if (problem.plan.first(StepKind::cuda) != nullptr &&
      std::none_of(steps.begin(), steps.end(), lacks_archs)) {
    return {Fix{UseArchitectures{}}};
  }
  auto choice = use_wanted_archs(problem);
  choice.advice = "name the GPUs' compute capabilities: export TORCH_CUDA_ARCH_LIST='8.0;9.0+PTX'";
  return choice;
}

// Torch adds no architecture once any flag has the letters "arch" in it, even in a path.
Choice restore_architectures(const Case& problem) {
  const auto* step = problem.step();
  if (step == nullptr || !step->runs_nvcc() || names_archs(step->command)) return {};
  return use_wanted_archs(problem);
}

Choice fit_architectures_to_nvcc(const Case& problem) {
  auto& machine = problem.machine;
  if (problem.step() == nullptr) return {};
  const auto supported = supported_architectures(machine, problem.step()->program());
  if (supported.empty()) return {};
  const auto is_known = [&](const Arch& arch) {
    return has(supported, arch.number) &&
           (arch.suffix.empty() || problem.diagnostic().subject != arch.virtual_name());
  };
  auto plan = problem.plan;
  Strings changes;
  Strings notes;
  Archs result;
  auto grade = Grade::safe;
  bool has_dropped = false;
  bool has_replaced = false;
  for (auto& step : plan.steps) {
    const auto archs = step.runs_nvcc() ? archs_of(step.command) : Archs{};
    if (std::all_of(archs.begin(), archs.end(), is_known)) continue;
    Archs fitted;
    Archs dropped;
    for (const auto& arch : archs) {
      const auto name = capability_text(arch.number) + arch.suffix;
      const auto replacement = is_known(arch) ? arch : stand_in(arch, supported);
      add_once(fitted, replacement.value_or(arch));
      if (!replacement) {
        dropped.push_back(arch);
        add_once(changes, formatted("dropped {}, which this nvcc no longer supports", name));
      } else if (!is_known(arch)) {
        add_once(changes,
                 formatted("served {} by PTX for {}", name, capability_text(replacement->number)));
      }
    }
    const bool drops_all = dropped.size() == archs.size();
    result = drops_all ? replacement_archs(problem, archs, supported, notes)
                       : after_dropping(problem, fitted, dropped, notes);
    if (result.empty()) {
      const auto& gpus = find_gpus(machine).capabilities;
      const bool has_old_gpu = !gpus.empty() && gpus.front() < supported.front();
      return use_toolkit_with(problem, has_old_gpu ? gpus.front() : dropped.front().number,
                              gpus.empty(), notes);
    }
    // Many lists end before today's GPUs, and have no PTX.
    for (const int capability :
         dropped.empty() ? std::vector<int>{} : find_gpus(machine).capabilities) {
      if (drops_all || any_runs_on(result, capability) || !has(supported, capability)) continue;
      result.push_back({capability});
      add_once(changes, formatted("added the visible {} GPU", capability_text(capability)));
    }
    if (drops_all) {
      has_replaced = true;
      add_once(changes, "built for " + arch_list_text(result));
    }
    if (drops_all && archs.back().number < 70 && result.back().number >= 70) {
      const auto place = port::find_lockstep(SourceScanner(machine, plan).scan(step).unit);
      if (!place.empty()) {
        grade = Grade::risky;
        add_once(changes, place +
                              " relies on warps in lockstep, which ends with sm_70: check its "
                              "results, or add __syncwarp()");
      }
    } else if (!drops_all) {
      grade = std::max(grade, grade_of_dropping(problem, dropped, notes));
    }
    has_dropped |= !dropped.empty();
    step.command = with_archs(step.command, result);
  }
  const auto& step = *problem.step();
  auto choice =
      editing(problem.plan, plan, join(changes, "; "), lasting_archs(problem, step, result),
              {grade, false, has_own_archs(problem, step, result)});
  choice.notes = notes;
  if (!choice.fix) return choice;
  choice.fix->depends_on_gpus = has_dropped;
  choice.fix->depends_on_architecture_list = has_replaced;
  return choice;
}

}  // namespace torchmend
