// Checks ninja, the host compiler and Python's headers, and that nvcc and torch accept that
// compiler and the C++ standard.

#include <functional>

#include "diagnose/diagnose.hpp"
#include "preflight/preflight.hpp"
#include "toolchain/packages.hpp"
#include "toolchain/trial_run.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

void check_ninja(const CheckInput& input, Findings& findings) {
  if (!input.plan.uses_ninja || !input.plan.ninja.empty()) return;
  if (input.machine.ask({{"ninja", "--version"}}).status == 0) return;
  findings.push_back(
      {{Code::ninja_not_found, "no working ninja is on PATH", "ninja"}, std::nullopt, true});
}

// Why the program is proven unable to do the step; "" if it is not.
std::string proven_problem(const CheckInput& input, const Step& step, const std::string& host) {
  const auto file = input.machine.which(host, input.plan.directory);
  if (file.empty()) return "it was not found";
  if (step.runs_nvcc() && is_launcher(host)) return "it is a launcher, which nvcc cannot use";
  if (!step.compiles() || ends_with(step.source(), ".c")) return "";
  if (path::name(file) == "nvcc" && try_step_on(input.machine, input.plan, step, "").status != 0) {
    return "it is nvcc, which does not take a host compiler's flags";
  }
  const auto compiler = inspect_compiler(input.machine, file);
  if (compiler.version || compiler.compiles_only_c) return compiler.problem;
  // A wrapper may compile well, and yet not answer a question about its macros.
  const auto exit = try_step_on(input.machine, input.plan, step, "");
  if (exit.status == 0) return "";
  const auto causes = diagnose(exit.output);
  if (!causes.empty() && causes.front().code != Code::compiler_not_found) return "";
  return formatted("it compiles no empty file{}{}", exit.output.empty() ? "" : ": ",
                   before(exit.output, "\n"));
}

void check_nvcc_host(const CheckInput& input, std::size_t index, const std::string& host,
                     Findings& findings) {
  const auto& step = input.plan.steps[index];
  Strings flags;
  for (const auto& option : step.options()) {
    const bool lifts_check = contains(option.value, "__NV_NO_HOST_COMPILER_CHECK");
    if (is_one_of(option.name, {"-ccbin", "-std"}) || lifts_check) {
      append(flags, respelled(option, option.value));
    }
    if (ends_with(option.name, "-allow-unsupported-compiler")) flags.push_back(option.name);
  }
  const auto nvcc = input.machine.which(step.program(), input.plan.directory);
  if (nvcc.empty()) return;
  const auto probe =
      try_nvcc(input.machine, nvcc, host, flags, input.plan.environment, input.depth);
  const std::vector<Code> codes{Code::compiler_too_new, Code::compiler_too_old,
                                Code::toolchain_clash};
  auto finding = proven_by(probe, index, codes);
  if (!finding) return;
  if (const auto variable = variable_naming_host(input.machine, step); !variable.empty()) {
    finding->diagnostic.message += formatted("; {} gives it {}", variable, host);
  }
  findings.push_back(*finding);
}

// True if the file includes one of torch's umbrella headers before any #if could guard it.
bool surely_includes_torch(System& system, const std::string& source) {
  const auto text = system.read_part(source, 0, 1 << 14).value_or("");
  for (const auto& raw : split(before(text, "#if"), "\n")) {
    const auto line = trim(raw);
    if (starts_with(line, "/*") && !contains(line, "*/") &&
        contains(before(after(text, line), "*/"), "#include")) {
      return false;
    }
    if (starts_with(line, "#include") &&
        contains_any(line, {"torch/extension.h", "torch/torch.h", "torch/all.h", "ATen/ATen.h"})) {
      return true;
    }
  }
  return false;
}

void check_torch_requirements(const CheckInput& input, std::size_t index, const std::string& host,
                              Findings& findings) {
  auto& machine = input.machine;
  const auto& step = input.plan.steps[index];
  if (!surely_includes_torch(machine.system, path::join(input.plan.directory, step.source()))) {
    return;
  }
  const auto standard = last_value(step.options(), "-std").value_or("");
  const int least = least_torch_standard(machine);
  if (standard_year(standard) != 0 && standard_year(standard) < least) {
    const auto message = formatted("-std={} is pinned, but torch {} needs C++{}", standard,
                                   machine.context.torch.version, least);
    findings.push_back({{Code::cxx_standard, message, formatted("c++{}", least)}, index});
  } else if (auto finding =
                 proven_by(try_torch_guard(machine, host, ""), index, {Code::compiler_too_old})) {
    findings.push_back(*finding);
  }
}

bool finds_python_h(const CheckInput& input) {
  auto folders = input.machine.path_list("CPATH");
  folders.push_back(input.machine.context.python.include);
  for (const auto& step : input.plan.steps) {
    append(folders, values_of(step.options(), {"-I", "-isystem"}));
  }
  return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) {
    return input.machine.system.exists(path::join(folder, "Python.h"));
  });
}

}  // namespace

int standard_year(std::string_view standard) {
  const auto year = after(standard, "++");
  const std::map<std::string_view, int> drafts{{"98", 1},  {"0x", 11}, {"1y", 14}, {"1z", 17},
                                               {"2a", 20}, {"2b", 23}, {"2c", 26}};
  if (const auto draft = drafts.find(year); draft != drafts.end()) return draft->second;
  return static_cast<int>(leading_number(year).value_or(0) % 100);
}

void check_host_tools(const CheckInput& input, Findings& findings) {
  check_ninja(input, findings);
  const auto& steps = input.plan.steps;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto host = host_compiler_of(input.machine, steps[i]);
    if (const auto problem = proven_problem(input, steps[i], host); !problem.empty()) {
      const auto shown = starts_with(host, "-") ? "" : host;  // an empty CC swallows the next flag
      const auto message = formatted("the host compiler '{}' is unusable: {}", shown, problem);
      findings.push_back({{Code::compiler_not_found, message, shown}, i});
      continue;
    }
    if (steps[i].kind == StepKind::cuda) check_nvcc_host(input, i, host, findings);
    if (steps[i].compiles()) check_torch_requirements(input, i, host, findings);
  }
  const auto& python = input.machine.context.python;
  const bool compiles = std::any_of(steps.begin(), steps.end(), std::mem_fn(&Step::compiles));
  if (input.depth == Depth::compile && compiles && !input.request.is_executable &&
      !finds_python_h(input)) {
    const auto message = formatted("{} has no Python.h", python.include);
    findings.push_back({{Code::python_header_missing, message, "Python.h"}});
  }
}

}  // namespace torchmend
