// Checks for missing sources, two sources with one object file, and paths that the tools mangle.

#include "preflight/preflight.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

bool trips_nvcc(System& system, const Option& option) {
  const bool is_folder = is_one_of(option.name, {"-I", "-isystem"});
  const bool is_output = is_one_of(option.name, {"-o", "-MF"});
  if (!is_folder && !is_output && !option.name.empty()) return false;
  const bool is_awkward = contains_any(option.value, {"$", "\"", "`", "\\"}) ||
                          (is_folder && contains_any(option.value, {",", "'"}));
  return is_awkward && path::is_absolute(option.value) &&
         (is_output || system.exists(option.value));
}

void check_inputs(const CheckInput& input, Findings& findings) {
  auto& system = input.machine.system;
  const auto& steps = input.plan.steps;
  if (const auto refusal = input.open_refusal(TorchCheck::paths); !refusal.empty()) {
    findings.push_back({{Code::path_unsupported, refusal}, std::nullopt, true});
  }
  Strings outputs;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto& step = steps[i];
    const auto source = step.source();
    if (step.compiles() && !source.empty() &&
        !system.exists(path::join(input.plan.directory, source))) {
      const auto message = formatted("the source file {} does not exist", source);
      findings.push_back({{Code::source_not_found, message, source}, i, true});
    }
    if (has(outputs, step.output)) {
      const auto message = formatted("two sources would both be compiled to {}", step.output);
      findings.push_back({{Code::duplicate_object, message, step.output}, i, true});
    }
    outputs.push_back(step.output);
    for (const auto& option : step.runs_nvcc() ? step.options() : Options{}) {
      if (!trips_nvcc(system, option)) continue;
      const auto message = formatted("nvcc cannot handle the path {}", option.value);
      findings.push_back({{Code::path_unsupported, message, option.value}, i, true});
      break;
    }
  }
}

}  // namespace torchmend
