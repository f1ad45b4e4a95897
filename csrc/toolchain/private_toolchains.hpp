// Lists the tools that `torchmend toolchain install` has fetched. Each lies in a folder of its own
// under XDG_DATA_HOME, appears there by a rename, and never changes. Searches try them after
// everything that is installed. They hold programs that will be run, so one that another user
// could have changed is passed over, as in the cache.
#pragma once

#include <string>
#include <vector>

#include "toolchain/machine.hpp"

namespace torchmend {

enum class Tool { toolkit, compiler, python_headers, cuda_headers, cutlass };

struct PrivateToolchain {
  std::string path;
  Tool tool = Tool::toolkit;
  // Of CUDA for a toolkit or its headers, and of the glibc that a compiler's output needs. For any
  // other tool it is the tool's own.
  std::string version;
  Strings packages;
  std::string problem;  // why it is not used; "" if it is
};

// Names a further folder of toolchains, while they are on trial.
constexpr const char* kStagingVariable = "_TORCHMEND_STAGING";

std::string_view name_of(Tool tool);

// "" if neither XDG_DATA_HOME nor HOME is set.
std::string toolchains_folder(const Context& context);
// Why nothing in that folder can be trusted; "" if it can.
std::string distrust_of_toolchains(Machine& machine);

const std::vector<PrivateToolchain>& private_toolchains(Machine& machine);
// The folders of the usable ones of a kind.
Strings private_folders(Machine& machine, Tool tool);
// The one that holds `path`; null if none does.
const PrivateToolchain* private_toolchain_of(Machine& machine, const std::string& path);
// "turned down ..." for each one of a kind that is not used.
Strings notes_on_private_toolchains(Machine& machine, Tool tool);

// Writes the file by which a folder is known as a toolchain.
void mark_as_toolchain(System& system, const PrivateToolchain& toolchain);

// The version of glibc that this process runs on.
Version running_glibc(Machine& machine);

// "python3.11", or "python3.13t": the folder in which such a Python keeps its headers.
std::string python_headers_name(const PythonInstall& python);
// The private folder that holds this Python's Python.h; "" if there is none.
std::string private_python_headers(Machine& machine);

}  // namespace torchmend
