// Chooses fixes for a package's build as a whole: a module that it lacks, a setup script that gives
// up without a GPU or a prebuilt wheel, and a wheel that was built for another torch.

#include "model/build_modules.hpp"
#include "repair/choosers.hpp"

namespace torchmend {

Choice supply_module(const Case& problem) {
  const auto& name = problem.diagnostic().subject;
  const bool is_to_be_had = name == "torch" ? !problem.machine.context.torch.root.empty()
                                            : name == "torchmend" || build_module(name) != nullptr;
  return is_to_be_had ? Choice{Fix{SupplyModule{name}}} : Choice{};
}

Choice assume_gpu(const Case& problem) {
  const auto& cuda = problem.machine.context.torch.cuda;
  if (!cuda) return {};
  if (!has_fitting_toolkit(problem.machine)) {
    return {std::nullopt,
            InstallToolkit{*cuda},
            {"nvcc needs no GPU, but no CUDA toolkit fits this torch"}};
  }
  // With no sign of a GPU to build for, a script that went on without one may have been meant to.
  const bool may_be_meant = problem.finding.is_flaw && problem.tools.lacks_architectures;
  return {Fix{AssumeGpu{}, may_be_meant ? Grade::risky : Grade::safe}};
}

Choice build_from_source(const Case& /*problem*/) {
  return {Fix{BuildFromSource{}}};
}

Choice rebuild_package(const Case& /*problem*/) {
  return {Fix{Rebuild{}}};
}

}  // namespace torchmend
