#include "frontends/torch/commands.hpp"

#include "frontends/torch/link_edits.hpp"
#include "frontends/torch/step_edits.hpp"
#include "preflight/user_archs.hpp"
#include "repair/wording.hpp"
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

Change edit(const Case& problem, Plan plan, const UseToolkit& fix) {
  const auto old_root = problem.tools.toolkit.value_or(Toolkit{}).root;
  put_toolkit(problem.machine, plan, old_root.empty() ? std::string(kNoToolkit) : old_root,
              fix.toolkit);
  return noting(plan, fix);
}

// Says how to make `compiler` the permanent choice. nvcc's host compiler comes from CC, unless one
// of nvcc's variables or the project's own -ccbin names it.
std::string lasting_choice(Machine& machine, const Step& step, const std::string& compiler) {
  if (const auto variable = variable_naming_host(machine, step); !variable.empty()) {
    auto flags = value_of(variables_without_host(machine), variable);
    flags += (flags.empty() ? "-ccbin " : " -ccbin ") + shell_quote(compiler);
    return formatted("export {}={}", variable,
                     shell_quote(variable == "NVCC_CCBIN" ? compiler : flags));
  }
  const auto cc = machine.context.variable("CC");
  const bool came_from_cc =
      step.runs_nvcc() || compiles_as_c(step) || (!cc.empty() && step.program() == cc);
  if (!came_from_cc) return "export CXX=" + shell_quote(compiler);
  const auto own = last_value(step.options(), "-ccbin");
  if (own && !starts_with(cc, *own) && !starts_with(*own, "-")) {
    return "change the -ccbin flag to " + shell_quote(compiler);
  }
  const auto c_compiler = c_compiler_beside(compiler);
  return "export CC=" + shell_quote(machine.system.is_program(c_compiler) ? c_compiler : compiler);
}

Change edit(const Case& problem, Plan plan, const UseCompilers& fix) {
  auto& machine = problem.machine;
  Strings descriptions;
  Strings lasting;
  for (const auto& [old, compiler] : fix.swaps) {
    const auto dialect = old.role == Role::nvcc_host ? Dialect::nvcc : Dialect::gcc;
    std::optional<Step> example;
    for (auto& step : plan.steps) {
      if (step.dialect() != dialect || host_compiler_of(machine, step) != old.program) continue;
      const auto before = step;
      put_compiler(machine, plan, step, compiler.path);
      if (!example && !(step == before)) example = before;
    }
    if (!example) continue;
    if (old.role != Role::c) plan.choices.compilers[dialect] = compiler.path;
    add_once(descriptions, describe(old.role, compiler));
    add_once(lasting, lasting_choice(machine, *example, compiler.path));
  }
  if (descriptions.empty()) return {};
  return {plan, join(descriptions, ", and "), join(lasting, "; ")};
}

Change edit(const Case& problem, Plan plan, const UseArchitectures& fix) {
  const auto& archs = fix.archs;
  for (auto& step : plan.steps) {
    if (step.runs_nvcc() && !names_archs(step.command)) {
      step.command = with_archs(step.command, archs);
    }
  }
  const auto built = "built for " + arch_list_text(archs);
  if (!problem.tools.lacks_architectures) {
    return {plan, built + "; torch had added no architecture, as another flag contains \"arch\"",
            formatted("pass {} to nvcc", archs.front().flag())};
  }
  plan.settled.push_back(TorchCheck::architectures);
  const auto* cuda = plan.first(StepKind::cuda);
  const auto list = archs.empty() ? archs_of(cuda->command) : archs;
  return {plan, archs.empty() ? "built for the project's own architecture flags" : built,
          advise_list(problem.request, list)};
}

Change edit(const Case& /*problem*/, Plan plan, const UseNinja& fix) {
  plan.ninja = fix.path;
  return {plan, "used " + fix.path, prepending("PATH", path::parent(fix.path))};
}

// The folder goes last in a command, so that it supplies only the headers that are missing.
Change edit(const Case& problem, Plan plan, const AddHeaders& fix) {
  const auto* failed = problem.step();
  for (auto& step : plan.steps) {
    if (fix.are_pythons ? step.compiles() : failed != nullptr && step.kind == failed->kind) {
      step.add({"-isystem", fix.folder});
    }
  }
  if (plan.steps == problem.plan.steps) return {};
  return {plan, "added the headers in " + fix.folder,
          prepending(fix.are_pythons ? "CPATH" : "CPLUS_INCLUDE_PATH", fix.folder),
          ends_with(fix.folder, "/cccl")};
}

Change edit(const Case& problem, Plan plan, const LimitJobs& fix) {
  const int before = problem.tools.jobs;
  plan.jobs = fix.jobs;
  return {plan,
          before == 1 ? "compiled one architecture at a time"
                      : formatted("ran {} compile jobs at once instead of {}", fix.jobs, before),
          formatted("export MAX_JOBS={}", fix.jobs)};
}

Change edit(const Case& problem, Plan plan, const MoveTemporaryFiles& fix) {
  plan.own_temporary_folder = true;
  // This serves the probes. Each run gets a folder inside it.
  plan.environment["TMPDIR"] = problem.machine.store.folder("work");
  return {plan, "kept the compilers' temporary files in the cache instead of " + fix.from,
          "set TMPDIR to a writable folder with a few gigabytes free"};
}

Change edit(const Case& problem, Plan plan, const SkipCheck& fix) {
  plan.settled.push_back(fix.check);
  if (fix.check == TorchCheck::paths) {
    return {plan, "quoted the paths for ninja and the shell", kUsePlainPaths};
  }
  const auto& toolkit = *problem.tools.toolkit;
  const auto& torch = problem.machine.context.torch;
  if (!misfit(toolkit, torch).empty()) {
    return {plan, formatted("built with {} all the same", toolkit.label()),
            help_for(problem.machine, InstallToolkit{*torch.cuda})};
  }
  return {plan, "left it to nvcc to judge its host compiler",
          "export TORCH_DONT_CHECK_COMPILER_ABI=1, with CC set to a compiler that nvcc accepts"};
}

Change edit(const Case& /*problem*/, Plan plan, const UseFullHeaders& /*fix*/) {
  plan.needs_full_headers = true;
  return {plan};
}

Change edit(const Case& problem, Plan plan, const EditSteps& fix) {
  for (const auto& [index, step] : fix.steps) {
    plan.steps[index] = step;
    if (step.forces_host) {
      plan.environment = overlaid(plan.environment, variables_without_host(problem.machine));
    }
  }
  for (const auto& [name, value] : fix.variables) {
    plan.choices.variables[name] = value;
    if (plan.environment.count(name) > 0) plan.environment[name] = value;
  }
  return {plan, fix.description, fix.permanent_fix, fix.is_patchable};
}

template <typename OtherFix>
Change edit(const Case& /*problem*/, const Plan& /*plan*/, const OtherFix& /*fix*/) {
  return {};
}

// Leaves in the plan only those of the earlier steps that have changed. They get new objects, so
// that the first ones can still be linked if these fail.
void keep_changed_steps(Machine& machine, const Plan& whole, std::size_t earlier, Plan& plan) {
  const bool is_every_step = plan.needs_full_headers != whole.needs_full_headers;
  for (std::size_t i = 0; i < earlier; ++i) {
    if (is_every_step || !(plan.steps[i] == whole.steps[i]))
      plan.rename_output(i, plan.steps[i].output + ".again.o");
  }
  for (auto i = earlier; i-- > 0;) {
    const auto step = plan.steps.begin() + static_cast<std::ptrdiff_t>(i);
    if (*step == whole.steps[i]) plan.steps.erase(step);
  }
  // Those steps have got past torch's checks once.
  plan.settled = {TorchCheck::architectures, TorchCheck::toolkit_version, TorchCheck::paths};
  plan.uses_ninja = machine.ask({{"ninja", "--version"}}).status == 0;
}

}  // namespace

Change apply_to_commands(const Case& problem, const Fix& fix) {
  const auto plan = fix.recompiles ? problem.plan.with_earlier_steps() : problem.plan;
  auto change = std::visit([&](const auto& what) { return edit(problem, plan, what); }, fix.what);
  const auto earlier = plan.steps.size() - problem.plan.steps.size();
  if (change.plan && earlier > 0) keep_changed_steps(problem.machine, plan, earlier, *change.plan);
  return change;
}

void follow_choices(Machine& machine, const ToolChoices& choices, Plan& plan) {
  if (!choices.toolkit.empty()) {
    put_toolkit(machine, plan, choices.replaced_toolkit, inspect_toolkit(machine, choices.toolkit));
  }
  for (auto& step : plan.steps) {
    const auto compiler = choices.compilers.find(step.dialect());
    if (compiler != choices.compilers.end()) put_compiler(machine, plan, step, compiler->second);
  }
  plan.choices = choices;
}

}  // namespace torchmend
