// Words the advice to install something, for the package manager that the user has: conda,
// environment modules, apt, dnf or pip. Each function returns a sentence that ends in the command,
// so that it can be copied. Nothing is installed here.
#pragma once

#include <string>

#include "model/version.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

std::string advise_toolkit(Machine& machine, const Version& cuda);
// `newest` and `oldest` are major versions of gcc; 0 sets no bound.
std::string advise_compiler(Machine& machine, int oldest, int newest);
// For one of CUDA's libraries ("curand") or headers ("nv/target").
std::string advise_cuda_part(Machine& machine, const std::string& name, const Version& cuda);
std::string advise_library(Machine& machine, const std::string& name);
std::string advise_python_headers(Machine& machine);
std::string advise_libstdcxx(Machine& machine);
std::string advise_python_package(Machine& machine, const std::string& requirement);

}  // namespace torchmend
