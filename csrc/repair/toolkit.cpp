// Chooses another installed CUDA toolkit, or to skip torch's own check of versions.

#include "preflight/preflight.hpp"
#include "repair/choosers.hpp"
#include "repair/wording.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

Choice use_toolkit_by_age(const Case& problem, bool wants_newer) {
  const auto current = problem.tools.toolkit.value_or(Toolkit{}).version;
  const auto* step = problem.step();
  if (!current || (step != nullptr && !step->runs_nvcc())) return {};
  const auto& cause = problem.diagnostic();
  const bool names_least =
      cause.code == Code::toolkit_too_old && starts_with(cause.subject, "CUDA ");
  const auto least = names_least ? Version::parse(after(cause.subject, " ")) : std::nullopt;
  auto choice = switch_toolkit(problem, [&](const Toolkit& toolkit) -> std::string {
    const auto version = toolkit.version.value_or(*current);
    if (least && version < *least) return "it is too old as well";
    if (wants_newer ? !(*current < version) : !(version < *current)) {
      return wants_newer ? "it is no newer" : "it is no older";
    }
    CompilerNeed need;
    need.toolkit = toolkit;
    return choose_compiler(problem.machine, need).compiler ? ""
                                                           : "no installed compiler works with it";
  });
  const auto& of_torch = problem.machine.context.torch.cuda;
  if (wants_newer && of_torch && *current < *of_torch && !(least && *of_torch < *least)) {
    choice.advice = InstallToolkit{*of_torch, true};
  }
  return choice;
}

}  // namespace

Choice switch_toolkit(const Case& problem,
                      const std::function<std::string(const Toolkit&)>& objection) {
  auto& machine = problem.machine;
  const auto old_root = problem.tools.toolkit.value_or(Toolkit{}).root;
  Choice choice;
  for (const auto& toolkit : find_toolkits(machine)) {
    const bool is_current = !old_root.empty() && machine.system.real_path(toolkit.root) ==
                                                     machine.system.real_path(old_root);
    if (is_current || has(problem.plan.choices.given_up, toolkit.root)) continue;
    const auto reason = toolkit.problem.empty() ? objection(toolkit) : toolkit.problem;
    const auto risk = misfit(toolkit, machine.context.torch);
    if (reason.empty() && !choice.fix) {
      choice.fix = Fix{UseToolkit{toolkit}, risk.empty() ? Grade::safe : Grade::risky};
      choice.fix->may_break = !risk.empty();
      choice.fix->gives_up = {old_root};
      choice.fix->relies_on = {toolkit.nvcc};
      if (risk.empty()) break;
    }
    choice.notes.push_back(formatted("turned down {} ({}): {}", toolkit.label(), toolkit.origin,
                                     reason.empty() ? risk : reason));
  }
  return choice;
}

Choice use_fitting_toolkit(const Case& problem) {
  if (!problem.tools.toolkit) return {};
  auto& machine = problem.machine;
  const auto& torch = machine.context.torch;
  const auto& in_use = *problem.tools.toolkit;
  const bool fits = misfit(in_use, torch).empty();
  if (fits && problem.tools.searches_for_toolkit) return {Fix{UseToolkit{in_use}}};
  const bool is_mismatch = problem.diagnostic().code == Code::toolkit_mismatch;
  auto choice = switch_toolkit(
      problem, [&](const Toolkit& toolkit) { return is_mismatch ? misfit(toolkit, torch) : ""; });
  if (choice.fix && choice.fix->grade == Grade::safe) {
    // With a fitting toolkit here, `torchmend toolchain install` would fetch nothing.
    choice.advice = noting(problem.plan, *choice.fix->as<UseToolkit>()).permanent_fix;
    return choice;
  }
  // Where the toolkit is sound, the project has mixed in another's files, and no download helps.
  if (torch.cuda && (!is_mismatch || !fits || has_mixed_parts(machine, in_use))) {
    choice.advice = InstallToolkit{*torch.cuda};
  }
  append(choice.notes, notes_on_private_toolchains(machine, Tool::toolkit));
  choice.notes.emplace_back(
      "looked in CUDA_HOME, CUDA_PATH, PATH, the Python environment, pip's nvidia packages, "
      "/usr/local, /opt and /usr");
  return choice;
}

Choice use_newer_toolkit(const Case& problem) {
  return use_toolkit_by_age(problem, true);
}

// A newer nvcc accepts newer host compilers and standards.
Choice use_toolkit_for_compiler(const Case& problem) {
  const auto& suspects = problem.tools.suspects;
  if (suspects.empty() || suspects.front().role != Role::nvcc_host) return {};
  return use_newer_toolkit(problem);
}

Choice use_older_toolkit(const Case& problem) {
  return problem.step() == nullptr ? Choice{} : use_toolkit_by_age(problem, false);
}

// Torch judges the C++ compiler by a table. What matters is whether nvcc accepts its own host
// compiler, and the checks ask nvcc that next.
Choice skip_torch_version_check(const Case& problem) {
  const CheckInput input{problem.request, problem.machine, problem.plan};
  if (input.open_refusal(TorchCheck::toolkit_version).empty()) return {};
  const auto& toolkit = *problem.tools.toolkit;
  if (!toolkit.problem.empty()) return {};
  const bool fits = misfit(toolkit, problem.machine.context.torch).empty();
  return {Fix{SkipCheck{TorchCheck::toolkit_version}, fits ? Grade::safe : Grade::risky, !fits}};
}

}  // namespace torchmend
