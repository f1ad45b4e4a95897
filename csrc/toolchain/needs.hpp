// A ToolNeed is a tool that is missing and that can be fetched. `torchmend toolchain install`
// takes no arguments, so a build that fails for want of something unusual notes it in the cache,
// where that command finds it. The tables here are about tools that are not installed, and so
// cannot be asked.
#pragma once

#include <string>
#include <vector>

#include "toolchain/private_toolchains.hpp"

namespace torchmend {

struct ToolNeed {
  Tool tool = Tool::toolkit;
  // The CUDA release of a toolkit or of headers. For a compiler, the oldest gcc that will do.
  Version version;
  std::string header;     // one of CUDA's; for CUTLASS, the names it must have, between spaces
  bool is_noted = false;  // an earlier build wanted it, and not every build does

  std::string label() const;  // "nvcc 12.8", "g++", "Python.h"
  bool operator==(const ToolNeed& other) const {
    return tool == other.tool && version == other.version && header == other.header;
  }
};

using ToolNeeds = std::vector<ToolNeed>;

// conda-forge has nvcc, and CUDA's headers as packages, from this major version on.
constexpr int kOldestCudaToFetch = 12;

void note_need(Machine& machine, const ToolNeed& need);
void forget_need(Machine& machine, const ToolNeed& need);
ToolNeeds noted_needs(Machine& machine);

// The newest major version of gcc that the nvcc of a CUDA release accepts.
int newest_gcc_for(const Version& cuda);
// The newest whose output this process can load.
int newest_loadable_gcc(Machine& machine);
// The oldest that can compile this torch's headers.
int oldest_gcc_for_torch(Machine& machine);

}  // namespace torchmend
