// Finds the installed CUDA toolkits, in the layouts of NVIDIA, conda, pip and distributions, and
// ranks them by how well they fit torch. What a toolkit supports is read from its own nvcc and
// headers, not from a table. A toolkit fits if it has torch's major version of CUDA.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "model/version.hpp"
#include "toolchain/driver.hpp"

namespace torchmend {

struct Toolkit {
  std::string root;
  std::string origin;  // how it was found: "CUDA_HOME", "PATH", "pip", ...
  std::string nvcc;
  std::optional<Version> version;
  std::string include;  // the folder that holds cuda_runtime.h; "" if there is none
  std::string problem;  // why nvcc cannot be used; "" if it can

  std::string label() const;  // "CUDA 12.1 at /usr/local/cuda-12.1"
};

using Toolkits = std::vector<Toolkit>;

Toolkit inspect_toolkit(Machine& machine, const std::string& root);
// Every place that was looked at, the best fit for torch first.
const Toolkits& find_toolkits(Machine& machine);
// The toolkit of the plan's nvcc, or of the one that is given, or else of torch's CUDA_HOME.
Toolkit toolkit_in_use(Machine& machine, const Plan& plan, const std::string& given_nvcc = "");

// Why the toolkit cannot safely serve this torch; "" if it can.
std::string misfit(const Toolkit& toolkit, const TorchInstall& torch);
bool has_fitting_toolkit(Machine& machine);
// Folders for include/ and lib/ of a root, in any layout, whether or not they exist.
Strings include_folders(System& system, const std::string& root);
Strings library_folders(System& system, const std::string& root);

// From `nvcc --list-gpu-code`, ascending; empty if nvcc cannot say.
std::vector<int> supported_architectures(Machine& machine, const std::string& nvcc);

// The newest major version of such a compiler that crt/host_config.h accepts; 0 if it does not say.
int host_limit(Machine& machine, const Toolkit& toolkit, CompilerKind kind);

}  // namespace torchmend
