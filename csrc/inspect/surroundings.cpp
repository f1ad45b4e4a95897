#include "inspect/surroundings.hpp"

#include "toolchain/header_shadows.hpp"
#include "toolchain/trial_run.hpp"
#include "toolchain/variable_trials.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

std::optional<Diagnostic> source_in_utf16(Machine& machine, const Plan& plan, const Step& step,
                                          const Diagnostic& first) {
  for (const auto& name : {step.source(), first.file}) {
    const auto file = path::join(plan.directory, name);
    const auto mark = machine.system.read_part(file, 0, 2).value_or("");
    if (!is_one_of(mark, {"\xFF\xFE", "\xFE\xFF"})) continue;
    Diagnostic cause{Code::source_encoding,
                     formatted("{} is saved as UTF-16, which compilers do not read", file), file};
    cause.help = formatted("save it as UTF-8: iconv -f UTF-16 -t UTF-8 {0} > {1} && mv {1} {0}",
                           shell_quote(file), shell_quote(file + ".utf8"));
    return cause;
  }
  return std::nullopt;
}

bool lies_in(const Diagnostic& error, const Strings& folders) {
  return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) {
    const auto& file = error.is_in_library() ? error.trail.header.file : error.file;
    return path::is_under(path::normal(file), path::normal(folder));
  });
}

std::optional<Shadow> shadow_in_compile(Machine& machine, const Plan& plan, const Step& step,
                                        const Diagnostic& first) {
  if (first.trail.is_use && first.code == Code::source_error) return std::nullopt;
  const bool is_users = first.code == Code::source_error && !first.is_in_library();
  if (!is_users || lies_in(first, folders_like_the_systems(machine, plan, step))) {
    if (auto shadow = shadow_of_system(machine, plan, step)) return shadow;
  }
  const bool is_of_header = first.code == Code::source_error && first.is_in_library();
  const bool is_of_cuda = first.code == Code::toolkit_mismatch;
  for (const auto library : {Headers::python, Headers::torch, Headers::cuda, Headers::pybind11}) {
    const auto shadow = other_version_of(library, machine, plan, step);
    if (!shadow) continue;
    // A pybind11 that the project names is a bundled one, which has a repair of its own.
    const bool is_bundled = library == Headers::pybind11 &&
                            has(values_of(step.options(), {"-I"}), shadow->folders.front());
    const bool is_involved =
        is_of_header || lies_in(first, shadow->folders) || (is_of_cuda && library == Headers::cuda);
    if (is_involved && !is_bundled) return shadow;
  }
  return std::nullopt;
}

std::optional<Shadow> shadow_at_load(Machine& machine, const Plan& plan, std::string_view output,
                                     const Diagnostic& first) {
  const auto symbol = first.code == Code::undefined_symbol ? first.subject : "";
  auto library = Headers::torch;
  if (contains(output, "Python version mismatch") || starts_with_any(symbol, {"Py", "_Py"})) {
    library = Headers::python;
  } else if (starts_with_any(symbol, {"cuda", "__cuda"})) {
    library = Headers::cuda;
  } else if (first.code != Code::torch_abi_mismatch) {
    return std::nullopt;
  }
  for (const auto& step : plan.steps) {
    auto shadow = step.compiles() ? other_version_of(library, machine, plan, step) : std::nullopt;
    if (shadow) return shadow;
  }
  return std::nullopt;
}

// The source may have mistakes of its own too, so it is enough that this error goes away.
std::optional<Diagnostic> standard_of_variable(Machine& machine, const Plan& plan, const Step& step,
                                               const Diagnostic& first) {
  auto fault = find_overridden_standard(machine, plan, step);
  if (!fault || family_of(first.code) == Family::resource) return std::nullopt;
  auto without = plan;
  without.environment = overlaid(plan.environment, fault->variables);
  if (gets_error(machine, without, step, first) || !gets_error(machine, plan, step, first)) {
    return std::nullopt;
  }
  fault->cause.evidence = first.evidence;
  return fault->cause;
}

}  // namespace

std::optional<Diagnostic> cause_in_surroundings(Machine& machine, const Plan& plan,
                                                std::optional<std::size_t> step,
                                                std::string_view output, const Diagnostic& first) {
  const bool compiles = step && plan.steps[*step].compiles();
  if (auto cause =
          compiles ? source_in_utf16(machine, plan, plan.steps[*step], first) : std::nullopt) {
    return cause;
  }
  if (auto cause =
          compiles ? standard_of_variable(machine, plan, plan.steps[*step], first) : std::nullopt) {
    return cause;
  }
  const auto shadow = compiles ? shadow_in_compile(machine, plan, plan.steps[*step], first)
                               : shadow_at_load(machine, plan, output, first);
  if (shadow) {
    auto cause = shadow->diagnostic();
    cause.evidence = first.evidence;
    return cause;
  }
  const auto fault = find_variable_fault(machine, plan, step, first.code);
  return fault ? std::optional(fault->cause) : std::nullopt;
}

}  // namespace torchmend
