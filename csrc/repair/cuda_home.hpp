// Torch's CUDA_HOME attribute, which clients read, and run nvcc from, before any build.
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
