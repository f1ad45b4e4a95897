// Finds the visible GPUs, and the architectures that torch and the user ask for. The driver is
// queried in a child process, because initialising CUDA in this one would break fork().
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/version.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct Gpus {
  std::optional<Version> driver;  // the newest CUDA that the driver knows
  std::vector<int> capabilities;  // each once, ascending
  Strings names;                  // one for each device

  std::string fingerprint() const;
};

const Gpus& find_gpus(Machine& machine);
// Also those that CUDA_VISIBLE_DEVICES hides.
const Gpus& find_all_gpus(Machine& machine);

// The architectures that torch was built for, ascending. They are read from its library, since
// asking torch marks CUDA as initialised.
std::vector<int> torch_architectures(Machine& machine);
// TORCH_CUDA_ARCH_LIST as this process received it, before any script could overwrite it.
std::string architecture_list_at_start(Machine& machine);
// Both that original value and the current one, as one string to compare.
std::string architecture_lists(Machine& machine);

}  // namespace torchmend
