// Gathers what `torchmend doctor` shows: the GPUs, toolkits and compilers, which of them a build
// would use, and why the others would not be used.
#pragma once

#include <string>
#include <vector>

#include "toolchain/gpus.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct Candidate {
  std::string label;
  std::string path;
  std::string version;
  bool is_chosen = false;
  std::string reason;  // why it is chosen or turned down
};

struct Inventory {
  Gpus gpus;
  std::vector<Candidate> toolkits;
  std::vector<Candidate> compilers;
  std::string fingerprint;  // changes when the verdict of a trial build could
};

Inventory take_inventory(Machine& machine);

}  // namespace torchmend
