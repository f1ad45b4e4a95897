// Words the advice to install something. It leads with `torchmend toolchain install` where that
// would help, and then names the package manager that the user has: conda, environment modules,
// apt, dnf or pip. Nothing is installed here.
#pragma once

#include <string>

#include "model/build_modules.hpp"
#include "model/version.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

std::string advise_toolkit(Machine& machine, const Version& cuda);
// `newest` and `oldest` are major versions of gcc; 0 sets no bound.
std::string advise_compiler(Machine& machine, int oldest, int newest);
std::string advise_cuda_header(Machine& machine, const std::string& header, const Version& cuda);
// `name` is as after -l.
std::string advise_cuda_library(Machine& machine, const std::string& name, const Version& cuda);
std::string advise_library(Machine& machine, const std::string& name);
std::string advise_openmp(Machine& machine, const Compiler& compiler);
std::string advise_python_headers(Machine& machine);
std::string advise_libstdcxx(Machine& machine);
std::string advise_build_requirement(const BuildModule& module);
std::string advise_python_package(Machine& machine, const std::string& requirement);

// True if the advice leads with `torchmend toolchain install`.
bool advises_download(std::string_view help);

}  // namespace torchmend
