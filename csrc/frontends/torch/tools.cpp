// Reads from a plan's commands which tools it uses.

#include "frontends/torch/commands.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/resources.hpp"

namespace torchmend {
namespace {

CompilerUse compiler_of(Machine& machine, const Step& step) {
  return {step.runs_nvcc() ? Role::nvcc_host : Role::cxx, host_compiler_of(machine, step),
          last_value(step.options(), "-std").value_or(""), has_option(step.options(), "-fopenmp")};
}

std::vector<CompilerUse> suspects_of(const CheckInput& input, const Finding& finding) {
  const auto code = finding.diagnostic.code;
  std::vector<CompilerUse> suspects;
  // Any of the compilers may have asked for the newer library.
  if (code == Code::libstdcxx_too_old) {
    for (const auto& step : input.plan.with_earlier_steps().steps) {
      const auto use = compiler_of(input.machine, step);
      const auto is_same = [&](const CompilerUse& other) {
        return other.role == use.role && other.program == use.program;
      };
      if (std::none_of(suspects.begin(), suspects.end(), is_same)) suspects.push_back(use);
    }
  } else if (finding.step) {
    const auto& step = input.plan.steps[*finding.step];
    suspects = {compiler_of(input.machine, step)};
    const bool needs_only_c = input.plan.steps.size() == 1 && compiles_as_c(step);
    if (needs_only_c && code == Code::compiler_not_found) suspects.front().role = Role::c;
  }
  return suspects;
}

}  // namespace

Tools tools_of_commands(const CheckInput& input, const Finding& finding) {
  auto& machine = input.machine;
  const auto& plan = input.plan;
  Tools tools{suspects_of(input, finding), toolkit_in_use(machine, plan)};
  if (const auto* cuda = plan.first(StepKind::cuda)) tools.nvcc = cuda->program();
  tools.lacks_architectures = !input.open_refusal(TorchCheck::architectures).empty();
  if (plan.steps.empty()) return tools;
  const auto& step = plan.steps[finding.step.value_or(0)];
  tools.include_folders = values_of(step.options(), {"-I", "-isystem"});
  if (plan.steps.back().links()) {
    tools.libraries = values_of(flat_options(machine, plan, plan.steps.back()), {"-l"});
  }
  const auto compiles =
      std::count_if(plan.steps.begin(), plan.steps.end(), std::mem_fn(&Step::compiles));
  // The scheduler may have run several, even where the memory seems to suffice for one.
  const int least =
      machine.settings.speed == SpeedLevel::off ? 1 : std::min(2, job_limit(machine, plan));
  tools.jobs = std::clamp(static_cast<int>(compiles), 1, std::max(least, job_count(machine, plan)));
  return tools;
}

}  // namespace torchmend
