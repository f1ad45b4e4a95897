// Checks that a CUDA build has a working toolkit, of the major version that torch was built with.

#include "diagnose/diagnose.hpp"
#include "preflight/preflight.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

bool lacks_toolkit(const Plan& plan) {
  return std::any_of(plan.steps.begin(), plan.steps.end(),
                     [](const Step& step) { return contains(render(step.command), kNoToolkit); });
}

}  // namespace

Diagnostic missing_toolkit(const TorchInstall& torch) {
  if (!torch.cuda && !torch.root.empty()) {
    const auto message = formatted("torch {} was built without CUDA", torch.version);
    return {Code::torch_without_cuda, message, torch.version};
  }
  return {Code::toolkit_not_found, "CUDA_HOME is not set, and no nvcc is on PATH", "CUDA_HOME"};
}

void check_toolkit(const CheckInput& input, Findings& findings) {
  auto& machine = input.machine;
  const auto& torch = machine.context.torch;
  if (lacks_toolkit(input.plan)) {
    return findings.push_back({missing_toolkit(torch), std::nullopt, true});
  }
  if (input.plan.first(StepKind::cuda) == nullptr) return;

  const auto refusal = input.open_refusal(TorchCheck::toolkit_version);
  const auto toolkit = toolkit_in_use(machine, input.plan);
  const auto program = input.plan.first(StepKind::cuda)->program();
  // A command that is not called nvcc is the user's own wrapper, which may not answer --version.
  const bool runs_nvcc = ends_with(program, "nvcc");
  if (machine.which(program, input.plan.directory).empty() ||
      (runs_nvcc && !toolkit.problem.empty())) {
    const auto reason = toolkit.problem.empty() ? program + " was not found" : toolkit.problem;
    const auto message = formatted("the CUDA toolkit {} is unusable: {}", toolkit.root, reason);
    findings.push_back(
        {{Code::toolkit_not_found, message, toolkit.root}, std::nullopt, !refusal.empty()});
  } else if (toolkit.problem.empty() && !misfit(toolkit, torch).empty()) {
    Diagnostic mismatch{Code::toolkit_mismatch,
                        formatted("nvcc is {}, but {}", toolkit.label(), misfit(toolkit, torch)),
                        formatted("{} vs {}", toolkit.version->text(), torch.cuda->text())};
    // load() does not compare the versions, and such builds often work.
    if (refusal.empty()) mismatch.severity = Severity::warning;
    findings.push_back({mismatch, std::nullopt, !refusal.empty()});
  } else if (!refusal.empty()) {
    auto causes = diagnose(refusal);
    if (causes.empty()) causes.push_back({Code::toolkit_not_found, refusal});
    findings.push_back({causes.front(), std::nullopt, true});
  }
}

}  // namespace torchmend
