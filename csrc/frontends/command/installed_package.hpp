// Checks a package that a command has just installed against the torch beside it. Installers cache
// wheels without regard to torch, so a clean install can leave a library that will never load.
#pragma once

#include <optional>
#include <string>

#include "toolchain/machine.hpp"

namespace torchmend {

struct InstalledPackage {
  std::string name;
  std::string version;
  Strings libraries;
  std::string source;     // the folder or URL that it was built from; "" for an index or a wheel
  std::string installer;  // "pip" or "uv", as its metadata says
  bool is_local_build = false;  // rather than a wheel that its authors published
  Strings arguments;            // the installer's, where they are known
  std::string rebuild_command;  // the `torchmend rebuild` that reaches it; "" if none does
  bool has_cuda_sources = false;
  bool is_from_index = false;  // if not, its name there may belong to another project
};

// The command that mends it.
std::string advise_reinstall(Machine& machine, const InstalledPackage& package);

// The context's Python and torch are those of the package's environment.
std::optional<Diagnostic> check_installed(Machine& machine, const InstalledPackage& package);
// Reports a package that links torch, and has GPU code or sources, but no code for a visible GPU.
std::optional<Diagnostic> check_gpu_code(Machine& machine, const InstalledPackage& package);

}  // namespace torchmend
