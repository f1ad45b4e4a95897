// Finds the two things that Triton needs beside a C compiler: the driver's library, and a ptxas.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/version.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// The driver's own libcuda, never a toolkit's stub; "" if there is none. It starts no process,
// since Triton also looks for the driver on machines that have no GPU.
std::string find_driver_library(Machine& machine);

struct Assembler {
  std::string path;
  Version version;
};

// Every working ptxas, the oldest first.
std::vector<Assembler> find_assemblers(Machine& machine);
std::optional<Version> assembler_version(Machine& machine, const std::string& ptxas);
// `target` is a name such as "sm_120". This starts ptxas only if its file does not hold the name.
bool assembles_for(Machine& machine, const std::string& ptxas, const std::string& target);

}  // namespace torchmend
