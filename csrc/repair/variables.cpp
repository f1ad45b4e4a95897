// Repairs for variables with which the tools fail, and for folders that hide the right headers.

#include "repair/choosers.hpp"
#include "toolchain/header_shadows.hpp"
#include "toolchain/search_path.hpp"
#include "toolchain/variable_trials.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Unlike editing(), this is a fix even if no step changes.
Choice with_variables(const Case& problem, const Plan& plan, EditSteps edit, Grade grade) {
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    if (!(plan.steps[i] == problem.plan.steps[i])) edit.steps[i] = plan.steps[i];
  }
  if (edit.steps.empty() && edit.variables.empty()) return {};
  const auto advice = edit.permanent_fix;
  return {Fix{std::move(edit), grade}, advice};
}

std::optional<Shadow> shadow_of(const Case& problem) {
  auto& machine = problem.machine;
  for (const auto& step : problem.plan.steps) {
    if (!step.compiles()) continue;
    for (const auto library : {Headers::python, Headers::torch, Headers::cuda, Headers::pybind11}) {
      auto shadow = other_version_of(library, machine, problem.plan, step);
      if (shadow && shadow->message == problem.diagnostic().message) return shadow;
    }
  }
  const auto* step = problem.step();
  if (step == nullptr || !step->compiles()) return std::nullopt;
  return shadow_of_system(machine, problem.plan, *step);
}

// Says how to keep the folders off the path, by what has put them there.
std::string lasting_removal(const Case& problem, const Shadow& shadow,
                            const Environment& variables) {
  const auto& context = problem.machine.context;
  const auto folders = join(shadow.folders, " and ");
  const auto is_hiding = [&](const std::string& folder) {
    return std::any_of(shadow.folders.begin(), shadow.folders.end(), [&](const std::string& each) {
      return path::normal(each) == path::normal(folder);
    });
  };
  Strings ways;
  for (const auto& [name, value] : variables) {
    ways.push_back(value.empty() ? "unset " + name : formatted("take {} out of {}", folders, name));
  }
  // Torch turns these into include folders.
  for (const std::string name : {"CUDNN_HOME", "CUDNN_PATH", "CUDA_INC_PATH"}) {
    const auto value = context.variable(name);
    const auto folder = name == "CUDA_INC_PATH" ? value : path::join(value, "include");
    if (!value.empty() && is_hiding(folder)) ways.push_back("unset " + name);
  }
  for (const auto* name : {"CFLAGS", "CXXFLAGS", "CPPFLAGS"}) {
    if (problem.request.is_jit || !contains(context.variable(name), shadow.folders[0])) continue;
    ways.push_back(formatted("take {} out of {}", folders, name));
  }
  return ways.empty() ? formatted("take {} out of the include paths", folders) : join(ways, "; ");
}

}  // namespace

Choice search_folders_later(const Case& problem) {
  const auto shadow = shadow_of(problem);
  if (!shadow) return {};
  auto plan = problem.plan;
  EditSteps edit;
  edit.variables = search_last(problem.machine, *shadow, plan);
  edit.description = formatted("searched {} after the right headers", join(shadow->folders, ", "));
  edit.permanent_fix = lasting_removal(problem, *shadow, edit.variables);
  const auto* step = problem.step();
  if (step != nullptr && !has(builtin_include_folders(problem.machine, *step),
                              path::normal(shadow->folders.front()))) {
    edit.permanent_fix += "; if other headers of it are needed, name it with -idirafter";
  }
  return with_variables(problem, plan, edit, Grade::safe);
}

Choice correct_variables(const Case& problem) {
  const auto& cause = problem.diagnostic();
  const auto value = problem.machine.context.variable(cause.subject);
  if (cause.subject == "TMPDIR") {
    return problem.plan.own_temporary_folder ? Choice{} : Choice{Fix{MoveTemporaryFiles{value}}};
  }
  auto plan = problem.plan;
  // The compiler has named this one itself, and reads it only where the code uses __DATE__.
  if (cause.subject == "SOURCE_DATE_EPOCH" && problem.step() != nullptr) {
    EditSteps edit{{}, "kept SOURCE_DATE_EPOCH from the tools", "unset SOURCE_DATE_EPOCH"};
    edit.variables = {{cause.subject, ""}};
    return with_variables(problem, plan, edit, Grade::safe);
  }
  auto fault = find_variable_fault(problem.machine, plan, problem.finding.step, cause.code);
  if (!fault && cause.subject == "NVCC_APPEND_FLAGS" && problem.step() != nullptr) {
    fault = find_overridden_standard(problem.machine, plan, *problem.step());
  }
  if (!fault) return {};
  for (auto& step : plan.steps) {
    if (fault->drops_launcher) drop_launcher(step);
  }
  EditSteps edit{{}, fault->description, fault->permanent_fix};
  edit.variables = fault->variables;
  return with_variables(problem, plan, edit, fault->grade);
}

Choice use_nvcc_of_toolkit(const Case& problem) {
  auto& machine = problem.machine;
  const auto& nvcc = problem.tools.nvcc;
  const auto toolkit = problem.tools.toolkit.value_or(Toolkit{});
  if (machine.context.environment.count("PYTORCH_NVCC") == 0 || nvcc.empty() ||
      !machine.which(nvcc, problem.plan.directory).empty() || toolkit.nvcc.empty() ||
      !misfit(toolkit, machine.context.torch).empty()) {
    return {};
  }
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    if (!step.runs_nvcc()) continue;
    if (starts_with(step.program(), "-")) {  // the variable is set, but empty
      step.command.insert(step.command.begin(), literal(toolkit.nvcc));
    }
    step.set_program(toolkit.nvcc);
  }
  auto choice = editing(problem.plan, plan, "used " + toolkit.nvcc, "unset PYTORCH_NVCC");
  const auto named = shell_quote(machine.context.variable("PYTORCH_NVCC"));
  choice.cause = {Code::toolkit_not_found,
                  formatted("PYTORCH_NVCC is {}, and no such program was found", named),
                  "PYTORCH_NVCC"};
  return choice;
}

// An extension gets Python's functions from the process that loads it, and links no library for
// them. Distributions put this flag into LDFLAGS.
Choice leave_pythons_symbols_open(const Case& problem) {
  const auto* link = problem.step();
  if (link == nullptr || !has_option(link->options(), "-shared") ||
      !starts_with_any(problem.diagnostic().subject, {"Py", "_Py"})) {
    return {};
  }
  auto plan = problem.plan;
  std::string flag;
  plan.steps[*problem.finding.step].edit([&](const Option& option) -> std::optional<Strings> {
    if (!is_one_of(option.name, {"-Wl,--no-undefined", "-Wl,-z,defs"})) return std::nullopt;
    flag = option.name;
    return Strings{};
  });
  const bool is_in_variable = contains(problem.machine.context.variable("LDFLAGS"), flag);
  return editing(
      problem.plan, plan,
      formatted("linked without {}, as Python supplies its functions at load", flag),
      formatted("take {} out of {}", flag, is_in_variable ? "LDFLAGS" : "the link's flags"));
}

Choice point_at_flag_variable(const Case& problem) {
  const auto& cause = problem.diagnostic();
  const auto flag = cause.code == Code::cxx_standard ? "-std=" : cause.subject;
  const auto* step = problem.step();
  if (step == nullptr || flag.empty()) return {};
  auto names = driver_of(*step).flag_variables;
  // setuptools adds these to its commands, and load() does not.
  if (!problem.request.is_jit && !step->runs_nvcc()) {
    if (step->links()) names = {"LDFLAGS", "LDCXXSHARED", "LDSHARED"};
    append(names, {"CXXFLAGS", "CFLAGS", "CPPFLAGS"});
  }
  for (const auto& name : names) {
    for (const auto& word : split(problem.machine.context.variable(name), " \t\r\n")) {
      if (!contains(word, flag)) continue;
      return {std::nullopt,
              formatted("take {} out of {}", word, name),
              {formatted("the variable {} holds {}", name, word)}};
    }
  }
  return {};
}

}  // namespace torchmend
