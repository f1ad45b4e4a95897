// Advice is what the user can do about a cause that torchmend cannot repair. It is a plain value
// until a report is written. help_for() then words it for this machine: first `torchmend toolchain
// install` where that would help, then the user's package manager. A command names only packages
// that are known to hold what is missing, and leaves torch and what it pins as they are.
#pragma once

#include <string>
#include <variant>

#include "toolchain/compilers.hpp"
#include "toolchain/needs.hpp"
#include "toolchain/pip.hpp"

namespace torchmend {

struct InstallToolkit {
  Version cuda;
  bool must_be_recent = false;  // an older one of the same major version will not do
};
struct InstallCompiler {
  int oldest = 0;  // major versions of gcc; 0 sets no bound
  int newest = 0;
  bool needs_own_c_library = false;  // nvcc cannot read the headers of the system's
};
struct InstallCudaHeader {
  std::string header;
  Version cuda;
};
struct InstallCutlass {
  Strings names;  // the identifiers and headers that it must have
};
struct InstallLibrary {
  std::string name;             // as after -l
  std::optional<Version> cuda;  // set for one of CUDA's
};
struct InstallOpenMp {
  Compiler compiler;
};
struct InstallPythonHeaders {};
struct InstallPythonPackage {
  std::string requirement;
};
struct UpdateLibstdcxx {};

// A string is an instruction that is the same on every machine.
using Advice = std::variant<std::string, InstallToolkit, InstallCompiler, InstallCudaHeader,
                            InstallCutlass, InstallLibrary, InstallOpenMp, InstallPythonHeaders,
                            InstallPythonPackage, UpdateLibstdcxx>;

// The tool whose download would follow the advice; nothing if no download can.
std::optional<ToolNeed> download_for(Machine& machine, const Advice& advice);
std::string help_for(Machine& machine, const Advice& advice);

}  // namespace torchmend
