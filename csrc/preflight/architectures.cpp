// Checks that torch and nvcc accept the plan's GPU architectures, and warns if a visible GPU could
// not run the result.

#include "model/architecture.hpp"
#include "preflight/preflight.hpp"
#include "preflight/user_archs.hpp"
#include "toolchain/gpus.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

Diagnostic torch_refusal(const std::string& list) {
  if (is_one_of(list, {"", "native"})) {
    return {Code::arch_unset, "no GPU is visible and TORCH_CUDA_ARCH_LIST names no architecture"};
  }
  return {Code::arch_unsupported,
          formatted("torch does not accept TORCH_CUDA_ARCH_LIST='{}'", list), list};
}

void check_against_nvcc(const CheckInput& input, std::size_t index, Findings& findings) {
  const auto& step = input.plan.steps[index];
  const auto supported = supported_architectures(input.machine, step.program());
  for (const auto& arch : archs_of(step.command)) {
    if (supported.empty() || has(supported, arch.number)) continue;
    // `nvcc --list-gpu-code` omits some architectures that nvcc still accepts, so try the flags.
    if (try_flags(input.machine, step).status == 0) return;
    const auto message =
        formatted("nvcc builds for {} to {}, not for {}", capability_text(supported.front()),
                  capability_text(supported.back()), capability_text(arch.number));
    findings.push_back({{Code::arch_unsupported, message, arch.virtual_name()}, index});
    return;
  }
}

void warn(Findings& findings, Code code, const std::string& message, const std::string& subject,
          const std::string& help) {
  findings.push_back({{code, message, subject, Severity::warning}});
  findings.back().diagnostic.help = help;
}

void check_against_gpus(const CheckInput& input, const Step& step, Findings& findings) {
  const auto archs = archs_of(step.command);
  if (archs.empty()) return;
  const auto& gpus = find_gpus(input.machine);
  const auto nvcc = toolkit_in_use(input.machine, input.plan).version;
  Archs machine_code;
  std::copy_if(archs.begin(), archs.end(), std::back_inserter(machine_code),
               [](const Arch& arch) { return !arch.is_ptx; });
  for (const int capability : gpus.capabilities) {
    // From CUDA 13.2 on, a Jetson also runs the desktop code of its generation.
    if (is_jetson(capability) && nvcc && !(*nvcc < Version{{13, 2, 0}})) continue;
    const auto name = capability_text(capability);
    // A file for one GPU generation is normal when another file serves this one.
    const auto serves = [&](const Step& other) {
      return other.kind == StepKind::cuda && any_runs_on(archs_of(other.command), capability);
    };
    if (std::none_of(input.plan.steps.begin(), input.plan.steps.end(), serves)) {
      auto with_gpu = archs;
      with_gpu.push_back({capability});
      const bool is_overwritten =
          input.request.torch_chose_archs && !place_overwriting_list(input.request).empty();
      warn(findings, Code::no_kernel_image,
           formatted("kernels built for {} cannot run on the visible {} GPU", arch_list_text(archs),
                     name),
           name,
           is_overwritten
               ? advise_list(input.request, with_gpu)
               : formatted(
                     "add {} to TORCH_CUDA_ARCH_LIST, or to the -gencode flags if there are any",
                     name));
    } else if (any_runs_on(archs, capability) && !any_runs_on(machine_code, capability) && nvcc &&
               gpus.driver && *gpus.driver < *nvcc) {
      warn(findings, Code::driver_too_old,
           formatted("the {} GPU needs the PTX of CUDA {}, which a driver for CUDA {} cannot read",
                     name, nvcc->text(), gpus.driver->text()),
           gpus.driver->text(), formatted("build for {} itself, or update the driver", name));
    }
  }
}

}  // namespace

void check_architectures(const CheckInput& input, Findings& findings) {
  if (input.plan.first(StepKind::cuda) == nullptr) return;
  const auto list = input.machine.context.variable("TORCH_CUDA_ARCH_LIST");
  if (!input.open_refusal(TorchCheck::architectures).empty()) {
    findings.push_back({torch_refusal(list), std::nullopt, true});
    return;
  }
  const auto& steps = input.plan.steps;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].runs_nvcc()) continue;
    check_against_nvcc(input, i, findings);
    check_against_gpus(input, steps[i], findings);
  }
}

}  // namespace torchmend
