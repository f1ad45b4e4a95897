#include "repair/cuda_home.hpp"

#include "toolchain/toolkits.hpp"
#include "util/format.hpp"

namespace torchmend {

std::optional<CudaHomeCorrection> correct_cuda_home(Machine& machine) {
  const auto& torch = machine.context.torch;
  if (!torch.cuda || !machine.settings.allows(Grade::safe)) return std::nullopt;
  Repair repair{Code::toolkit_not_found, Grade::safe,
                "CUDA_HOME is not set, and no nvcc is on PATH"};
  if (!torch.cuda_home.empty()) {
    const auto current = inspect_toolkit(machine, torch.cuda_home);
    const auto reason = misfit(current, torch);
    const bool needs_no_nvcc =
        !current.include.empty() && !machine.context.variable("PYTORCH_NVCC").empty();
    if (reason.empty() || needs_no_nvcc) return std::nullopt;
    if (current.problem.empty()) repair.code = Code::toolkit_mismatch;
    repair.cause = formatted("CUDA_HOME ({}) is unusable: {}", current.label(), reason);
  }
  for (const auto& toolkit : find_toolkits(machine)) {
    if (!toolkit.version || !misfit(toolkit, torch).empty()) continue;
    // None is replaced only by torch's exact minor version. DeepSpeed builds for the CPU on None,
    // but refuses to build at all with another version.
    if (torch.cuda_home.empty() && !toolkit.version->same_minor(*torch.cuda)) continue;
    repair.description = "used " + toolkit.label();
    repair.permanent_fix = "export CUDA_HOME=" + shell_quote(toolkit.root);
    repair.outcome = Outcome::applied;
    return CudaHomeCorrection{toolkit.root, repair};
  }
  return std::nullopt;
}

}  // namespace torchmend
