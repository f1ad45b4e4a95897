// Works out what this torch and this machine lack. It uses no network, so that it can come before
// the question whether to fetch anything. Toolchains that are on trial count as present, so asking
// again after a fetch shows whether it has helped.
#pragma once

#include <optional>
#include <string>

#include "model/request.hpp"
#include "toolchain/needs.hpp"

namespace torchmend {

struct MissingTools {
  ToolNeeds needs;
  int newest_gcc = 0;    // that the toolkit accepts, and whose output this process can load
  std::string obstacle;  // why they cannot be fetched; "" if they can
  ToolNeeds cutlass;     // these come from the package index, and `needs` from the conda channel

  std::string label() const;
  int rough_megabytes() const;
  bool includes_cuda() const;
};

// `with_cuda`: the build is to compile CUDA code, if torch can.
MissingTools find_missing_tools(Machine& machine, bool with_cuda);

// The noted needs that no CUTLASS on this machine meets.
ToolNeeds missing_cutlass(Machine& machine);
// "nvcc 12.8, g++ and Python.h"
std::string label_of(const ToolNeeds& needs);

// Nothing if the settings allow no download.
std::optional<FetchTools> fetch_for(Machine& machine, const Request& request, Code cause);

// The variables by which programs that know nothing of torchmend find the private toolchains.
Environment private_toolchain_variables(Machine& machine);

}  // namespace torchmend
