#include "repair/environment.hpp"

#include "model/build_modules.hpp"
#include "repair/cuda_home.hpp"
#include "repair/repairs.hpp"
#include "toolchain/advice.hpp"
#include "toolchain/compilers.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr const char* kList = "TORCH_CUDA_ARCH_LIST";

std::string variable(const Machine& machine, const Plan& plan, const std::string& name) {
  const auto found = plan.environment.find(name);
  return found != plan.environment.end() ? found->second : machine.context.variable(name);
}

std::string with_first(const Case& problem, const std::string& name, const std::string& first,
                       const std::string& separator = ":") {
  const auto rest = variable(problem.machine, problem.plan, name);
  if (rest.empty() || rest == first) return first;
  return starts_with(rest, first + separator) ? rest : first + separator + rest;
}

// Nothing if the command has these values already.
MaybeRemedy setting(const Case& problem, const Environment& values, const std::string& lasting,
                    Grade grade = Grade::safe) {
  auto plan = problem.plan;
  Strings changes;
  for (const auto& [name, value] : values) {
    const auto old = variable(problem.machine, plan, name);
    if (value == old) continue;
    plan.environment[name] = value;
    const bool is_longer = !old.empty() && ends_with(value, ":" + old);
    const auto shown = is_longer ? value.substr(0, value.size() - old.size() - 1) : value;
    changes.push_back(formatted("{}={}{}", name, shell_quote(shown), is_longer ? ":$" + name : ""));
  }
  if (changes.empty()) return std::nullopt;
  return remedy_for(problem, plan, "gave the command " + join(changes, " "), lasting, grade);
}

// True for "8.6", "9.0a+PTX" and a generation's name, such as "Ampere".
bool is_spelt_as_torch_wants(std::string_view entry) {
  const auto name = before(entry, "+");
  if (name.empty() || !is_one_of(entry.substr(name.size()), {"", "+PTX", "+Tegra", "+Tesla"})) {
    return false;
  }
  if (name[0] >= 'A' && name[0] <= 'Z') return std::all_of(name.begin(), name.end(), is_alpha);
  const auto target = parse_target(name);
  return target && target->text() == name;
}

// The list in torch's spelling; "" if it is spelt so already, or means nothing.
std::string respelt_list(const std::string& list) {
  const auto entries = split(list, "; ");
  if (std::all_of(entries.begin(), entries.end(), is_spelt_as_torch_wants)) return "";
  return target_list_text(parse_target_list(list).value_or(Targets{}));
}

MaybeRemedy respell_list(const Case& problem) {
  const auto list = respelt_list(variable(problem.machine, problem.plan, kList));
  if (list.empty()) return std::nullopt;
  return setting(problem, {{kList, list}}, formatted("export {}={}", kList, shell_quote(list)));
}

MaybeRemedy name_toolkit(const Case& problem) {
  auto& machine = problem.machine;
  const auto& torch = machine.context.torch;
  for (const auto& toolkit : find_toolkits(machine)) {
    if (!misfit(toolkit, torch).empty()) continue;
    Environment values{{"CUDA_HOME", toolkit.root}};
    auto lasting = "export CUDA_HOME=" + shell_quote(toolkit.root);
    // Only a failed run shows that the command looks for nvcc by other means than CUDA_HOME.
    if (!problem.diagnostic().evidence.empty() && machine.which("nvcc") != toolkit.nvcc) {
      const auto bin = path::parent(toolkit.nvcc);
      values["PATH"] = with_first(problem, "PATH", bin);
      lasting += "; " + prepending("PATH", bin);
    }
    return setting(problem, values, lasting);
  }
  if (torch.cuda) problem.diagnostic().help = advise_toolkit(machine, *torch.cuda);
  return std::nullopt;
}

MaybeRemedy halve_jobs(const Case& problem) {
  const auto jobs = leading_number(variable(problem.machine, problem.plan, "MAX_JOBS"))
                        .value_or(problem.machine.system.self().processors);
  if (jobs < 2) return std::nullopt;
  const auto half = std::to_string(jobs / 2);
  return setting(problem, {{"MAX_JOBS", half}, {"CMAKE_BUILD_PARALLEL_LEVEL", half}},
                 formatted("export MAX_JOBS={0} CMAKE_BUILD_PARALLEL_LEVEL={0}", half));
}

MaybeRemedy supply_module(const Case& problem) {
  const auto* module = build_module(problem.diagnostic().subject);
  auto supplied = split(variable(problem.machine, problem.plan, kSupplyVariable), " ");
  if (module == nullptr || has(supplied, module->name)) return std::nullopt;
  supplied.emplace_back(module->name);
  auto plan = problem.plan;
  plan.environment[kSupplyVariable] = join(supplied, " ");
  return remedy_for(problem, plan, formatted("supplied {} to the build alone", module->name),
                    advise_build_requirement(*module));
}

// The compile, nvcc and link commands that a build would derive from the command's variables.
Plan typical_build(const Case& problem) {
  const auto value = [&](const char* name, const std::string& fallback) {
    const auto text = variable(problem.machine, problem.plan, name);
    return trim(text).empty() ? fallback : text;
  };
  const auto cxx = literals(split(value("CXX", "c++"), " "));
  const auto home = value("CUDA_HOME", problem.machine.context.torch.cuda_home);
  const auto nvcc = path::join(home.empty() ? kNoToolkit : home, "bin/nvcc");
  auto plan = problem.plan;
  plan.directory = problem.machine.context.working_directory;
  plan.steps = {{StepKind::cxx, cxx, {"source.cpp"}},
                {StepKind::cuda, literals({nvcc}), {"source.cu"}},
                {StepKind::link, cxx}};
  if (const auto cc = value("CC", ""); !cc.empty()) plan.steps[1].add({"-ccbin", cc});
  plan.steps[2].add({"-l" + problem.diagnostic().subject});
  return plan;
}

// The variables that have the effect of a repair to typical_build().
Environment as_variables(const Case& problem, const Plan& repaired) {
  auto values = repaired.environment;
  for (const auto& [dialect, compiler] : repaired.choices.compilers) {
    const auto beside = c_compiler_beside(compiler);
    const auto cc = problem.machine.system.is_program(beside) ? beside : compiler;
    values["CC"] = cc;
    values[dialect == Dialect::nvcc ? "CUDAHOSTCXX" : "CXX"] = compiler;
    if (dialect == Dialect::nvcc) {
      values["NVCC_PREPEND_FLAGS"] = with_first(problem, "NVCC_PREPEND_FLAGS", "-ccbin " + cc, " ");
    }
  }
  const auto& cuda = repaired.steps[1];
  if (const auto folders = values_of(cuda.options(), {"-I", "-isystem"}); !folders.empty()) {
    values["CPATH"] = with_first(problem, "CPATH", join(folders, ":"));
  }
  if (const auto targets = targets_of(cuda.command); !targets.empty()) {
    values[kList] = target_list_text(targets);
  }
  if (!repaired.ninja.empty()) {
    const auto view = problem.machine.store.view({{"ninja", repaired.ninja}});
    values["PATH"] = with_first(problem, "PATH", view);
  }
  return values;
}

// Tries a build's repair on one step of typical_build().
MaybeRemedy through_variables(const Case& problem, MaybeRemedy (*repair)(const Case&),
                              std::size_t step) {
  auto request = problem.request;
  request.refusals[TorchCheck::architectures] = problem.diagnostic().message;
  Finding finding{problem.diagnostic(), step};
  const auto plan = typical_build(problem);
  const auto remedy = repair({request, problem.machine, plan, finding, problem.step_errors});
  problem.diagnostic() = finding.diagnostic;
  if (!remedy) return std::nullopt;
  const auto values = as_variables(problem, remedy->plan);
  // A build's own advice names CC alone, which torch hands to nvcc and other callers do not.
  std::string exports = "export";
  for (const auto* name : {"CC", "CXX", "CUDAHOSTCXX", "NVCC_PREPEND_FLAGS"}) {
    if (values.count(name) > 0) exports += formatted(" {}={}", name, shell_quote(values.at(name)));
  }
  const bool is_compiler = !remedy->plan.choices.compilers.empty();
  return setting(problem, values, is_compiler ? exports : remedy->repair.permanent_fix,
                 remedy->repair.grade);
}

}  // namespace

Findings check_environment(const CheckInput& input) {
  auto& machine = input.machine;
  Findings findings;
  if (const auto list = variable(machine, input.plan, kList); !respelt_list(list).empty()) {
    findings.push_back(
        {{Code::arch_unsupported, formatted("torch does not accept {}='{}'", kList, list), list}});
  }
  // A toolkit of another version is not ruled out, since the command may run another torch.
  const auto home = variable(machine, input.plan, "CUDA_HOME");
  if (!home.empty() && home == machine.context.torch.cuda_home &&
      !machine.system.exists(path::join(home, "bin/nvcc"))) {
    if (const auto correction = correct_cuda_home(machine)) {
      findings.push_back({{Code::toolkit_not_found, correction->repair.cause, home}});
    }
  }
  return findings;
}

std::optional<Remedy> find_environment_remedy(const Case& problem) {
  switch (problem.diagnostic().code) {
    case Code::build_dependency:
      return supply_module(problem);
    case Code::toolkit_not_found:
    case Code::toolkit_mismatch:
      return name_toolkit(problem);
    case Code::arch_unsupported:
      return respell_list(problem);
    case Code::out_of_memory:
      return halve_jobs(problem);
    case Code::compiler_not_found:
    case Code::compiler_too_old:
      return through_variables(problem, use_other_compiler, 0);
    case Code::compiler_too_new:
      return through_variables(problem, use_other_compiler, 1);
    case Code::arch_unset:
      return through_variables(problem, supply_architectures, 1);
    case Code::cuda_header_missing:
      return through_variables(problem, add_cuda_headers, 1);
    case Code::python_header_missing:
      return through_variables(problem, add_python_headers, 1);
    case Code::ninja_not_found:
      return through_variables(problem, use_installed_ninja, 0);
    case Code::library_not_found:
      return through_variables(problem, expose_library, 2);
    default:
      return std::nullopt;
  }
}

}  // namespace torchmend
