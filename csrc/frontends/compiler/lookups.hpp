// Inductor and Triton look for some tools before they write any command. These functions answer
// such a look-up when it has failed, or is proven to give a tool that will fail.
#pragma once

#include <string>

#include "model/report.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct FoundTool {
  std::string path;  // "" if nothing was repaired
  std::string version;
  Report report;
};

// Inductor could not start `named`.
FoundTool replace_missing_compiler(Machine& machine, const std::string& named);
// Inductor has a result of `compiler` in its cache, and loading it gave `error`.
FoundTool replace_compiler_of_result(Machine& machine, const std::string& compiler,
                                     const std::string& error);
// Gives a folder. Triton links with the file name `wanted`.
FoundTool find_driver_folder(Machine& machine, const std::string& wanted);

struct PtxasUse {
  std::string path;
  std::string variable;  // the one by which users choose it
  int capability = 0;
  Strings refused_majors;  // of CUDA, for which this Triton knows no version of PTX
};

FoundTool replace_old_ptxas(Machine& machine, const PtxasUse& use);

}  // namespace torchmend
