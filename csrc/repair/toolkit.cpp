// Repairs that switch to another installed CUDA toolkit, or skip torch's own version check.

#include "preflight/preflight.hpp"
#include "repair/repairs.hpp"
#include "toolchain/advice.hpp"
#include "toolchain/needs.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

std::string library_folder(System& system, const Toolkit& toolkit) {
  for (const auto& folder : library_folders(system, toolkit.root)) {
    if (!system.children(folder, "libcudart").empty()) return folder;
  }
  return path::join(toolkit.root, "lib64");
}

std::string root_in_use(const Case& problem) {
  const auto root = toolkit_in_use(problem.machine, problem.plan).root;
  return root.empty() ? std::string(kNoToolkit) : root;
}

void advise_install(const Case& problem) {
  auto& machine = problem.machine;
  if (const auto& cuda = machine.context.torch.cuda) {
    problem.diagnostic().help = advise_toolkit(machine, *cuda);
  }
}

MaybeRemedy use_toolkit_by_age(const Case& problem, bool wants_newer) {
  const auto current = toolkit_in_use(problem.machine, problem.plan).version;
  const auto* step = problem.step();
  if (!current || (step != nullptr && !step->runs_nvcc())) return std::nullopt;
  const auto& torch_cuda = problem.machine.context.torch.cuda;
  if (wants_newer && torch_cuda && *current < *torch_cuda) {
    note_need(problem.machine, {Tool::toolkit, *torch_cuda});
    advise_install(problem);
  }
  return switch_toolkit(problem, [&](const Toolkit& toolkit) -> std::string {
    const auto version = toolkit.version.value_or(*current);
    if (wants_newer ? !(*current < version) : !(version < *current)) {
      return wants_newer ? "it is no newer" : "it is no older";
    }
    CompilerNeed need;
    need.toolkit = toolkit;
    return choose_compiler(problem.machine, need).compiler ? ""
                                                           : "no installed compiler works with it";
  });
}

}  // namespace

void put_toolkit(Machine& machine, Plan& plan, const std::string& old_root,
                 const Toolkit& toolkit) {
  // An environment's include/ and lib/ hold more than CUDA, so they stay, behind the new ones.
  const bool is_shared = has(machine.environment_prefixes(), old_root);
  const auto include =
      toolkit.include.empty() ? path::join(toolkit.root, "include") : toolkit.include;
  const auto library = library_folder(machine.system, toolkit);
  for (auto& step : plan.steps) {
    if (step.runs_nvcc()) step.set_program(toolkit.nvcc);
    step.edit([&](const Option& option) -> std::optional<Strings> {
      if (!is_one_of(option.name, {"-I", "-isystem", "-L"}) ||
          path::parent(option.value) != old_root ||
          !is_one_of(path::name(option.value), {"include", "lib", "lib64"})) {
        return std::nullopt;
      }
      const auto& folder = option.name == "-L" ? library : include;
      // Naming /usr/include breaks the #include_next in the standard library.
      auto words = folder == "/usr/include" ? Strings{} : respelled(option, folder);
      if (is_shared) append(words, respelled(option, option.value));
      return words;
    });
  }
  if (plan.choices.replaced_toolkit.empty()) plan.choices.replaced_toolkit = old_root;
  plan.choices.toolkit = toolkit.root;
  add_once(plan.settled, TorchCheck::toolkit_version);
}

MaybeRemedy switch_toolkit(const Case& problem,
                           const std::function<std::string(const Toolkit&)>& objection) {
  auto& machine = problem.machine;
  const auto old_root = root_in_use(problem);
  MaybeRemedy remedy;
  for (const auto& toolkit : find_toolkits(machine)) {
    const bool is_current =
        machine.system.real_path(toolkit.root) == machine.system.real_path(old_root);
    if (is_current || has(problem.plan.choices.given_up, toolkit.root)) continue;
    auto reason = toolkit.problem.empty() ? objection(toolkit) : toolkit.problem;
    const auto risk = misfit(toolkit, machine.context.torch);
    if (reason.empty() && !remedy) {
      auto plan = problem.plan;
      put_toolkit(machine, plan, old_root, toolkit);
      plan.choices.given_up.push_back(old_root);
      plan.relies_on.push_back(toolkit.nvcc);
      remedy = remedy_for(problem, plan, "used " + toolkit.label(),
                          "export CUDA_HOME=" + shell_quote(toolkit.root),
                          risk.empty() ? Grade::safe : Grade::risky);
      remedy->may_break = !risk.empty();
      if (risk.empty()) break;
    }
    problem.diagnostic().notes.push_back(formatted("turned down {} ({}): {}", toolkit.label(),
                                                   toolkit.origin, reason.empty() ? risk : reason));
  }
  return remedy;
}

MaybeRemedy use_fitting_toolkit(const Case& problem) {
  const bool is_mismatch = problem.diagnostic().code == Code::toolkit_mismatch;
  // Where the toolkit is sound, the project has mixed in another's files, and no download helps.
  const auto in_use = toolkit_in_use(problem.machine, problem.plan);
  if (!is_mismatch || !misfit(in_use, problem.machine.context.torch).empty() ||
      has_mixed_parts(problem.machine, in_use)) {
    advise_install(problem);
  }
  auto remedy = switch_toolkit(problem, [&](const Toolkit& toolkit) {
    return is_mismatch ? misfit(toolkit, problem.machine.context.torch) : "";
  });
  if (!remedy || remedy->repair.grade != Grade::safe) {
    append(problem.diagnostic().notes, notes_on_private_toolchains(problem.machine, Tool::toolkit));
    problem.diagnostic().notes.emplace_back(
        "looked in CUDA_HOME, CUDA_PATH, PATH, the Python environment, pip's nvidia packages, "
        "/usr/local, /opt and /usr");
  }
  return remedy;
}

MaybeRemedy use_newer_toolkit(const Case& problem) {
  return use_toolkit_by_age(problem, true);
}

MaybeRemedy use_older_toolkit(const Case& problem) {
  return use_toolkit_by_age(problem, false);
}

// Skips torch's version check, which judges the C++ compiler by a table. What matters is whether
// nvcc accepts its own host compiler, and the preflight checks ask nvcc that next. Skipping a
// mismatch of CUDA's major version is risky.
MaybeRemedy skip_torch_version_check(const Case& problem) {
  const CheckInput input{problem.request, problem.machine, problem.plan};
  const auto toolkit = toolkit_in_use(problem.machine, problem.plan);
  if (input.open_refusal(TorchCheck::toolkit_version).empty() || !toolkit.problem.empty()) {
    return std::nullopt;
  }
  auto plan = problem.plan;
  plan.settled.push_back(TorchCheck::toolkit_version);
  if (!misfit(toolkit, problem.machine.context.torch).empty()) {
    auto remedy =
        remedy_for(problem, plan, formatted("built with {} all the same", toolkit.label()),
                   problem.diagnostic().help, Grade::risky);
    remedy.may_break = true;
    return remedy;
  }
  return remedy_for(
      problem, plan, "left it to nvcc to judge its host compiler",
      "export TORCH_DONT_CHECK_COMPILER_ABI=1, with CC set to a compiler that nvcc accepts");
}

}  // namespace torchmend
