// Gathers what `torchmend doctor` shows: the GPUs, toolkits and compilers, which of them a build
// would use, and why the others would not be used.
#pragma once

#include <string>
#include <vector>

#include "model/candidate.hpp"
#include "toolchain/gpus.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct Inventory {
  Gpus gpus;
  std::vector<Candidate> toolkits;
  std::vector<Candidate> compilers;
  std::string fingerprint;  // changes when the verdict of a trial build could
};

Inventory take_inventory(Machine& machine);

}  // namespace torchmend
