// Finds a replacement for torch's CUDA_HOME attribute when that is unusable. Clients such as
// DeepSpeed read it and run nvcc before any build starts, so repairing the plan would be too late.
#pragma once

#include <optional>
#include <string>

#include "toolchain/machine.hpp"

namespace torchmend {

struct CudaHomeCorrection {
  std::string root;
  Repair repair;
};

// Nothing if the attribute is usable, nothing better is installed, or repairs are off.
std::optional<CudaHomeCorrection> correct_cuda_home(Machine& machine);

}  // namespace torchmend
