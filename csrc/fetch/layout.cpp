// Rearranges unpacked conda packages into a toolchain that works from any folder, and that leaves
// no trace of itself in what it builds.

#include "fetch/downloads.hpp"
#include "toolchain/header_libraries.hpp"
#include "toolchain/toolkits.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

void replace_by_link(System& system, const std::string& file, const std::string& target) {
  system.remove_tree(file);
  system.symlink(target, file);
}

// The packages of headers hold links to libraries that were not fetched.
void remove_broken_links(System& system, const std::string& root) {
  for (const auto& folder : library_folders(system, root)) {
    for (const auto& file : system.children(folder)) {
      if (!system.exists(file)) system.remove_tree(file);
    }
  }
}

// torch, and many a setup.py, expect the include and lib64 of NVIDIA's own installer.
void lay_out_toolkit(System& system, const std::string& root) {
  for (const auto& target : system.list(path::join(root, "targets"))) {
    const auto inside = "targets/" + target;
    if (!system.exists(path::join(root, inside + "/include/cuda_runtime.h"))) continue;
    replace_by_link(system, path::join(root, "include"), inside + "/include");
    replace_by_link(system, path::join(root, "lib64"), inside + "/lib");
  }
}

// Returns its g++.
std::string lay_out_compiler(Machine& machine, const std::string& root) {
  auto& system = machine.system;
  const auto bin = path::join(root, "bin");
  for (const auto& name : system.list(bin)) {
    const auto plain = after(name, "-linux-gnu-");
    if (is_one_of(plain, {"gcc", "g++", "cc", "c++", "ar"})) {
      replace_by_link(system, path::join(bin, plain), name);
    }
  }
  auto gxx = path::join(bin, "g++");
  Probe dump{{gxx, "-dumpspecs"}};
  dump.keep_answer = false;
  const auto specs = machine.ask(dump);
  for (const auto& triple : system.children(path::join(root, "lib/gcc"))) {
    for (const auto& folder : system.children(triple)) {
      if (specs.status != 0 || !system.is_directory(folder)) continue;
      // conda's specs add an rpath into the toolchain, and gcc's own do not. This gcc also has a
      // sysroot, so it must be told of the machine's headers, such as Debian's pyconfig.h.
      system.write(path::join(folder, "specs"),
                   std::string(trim(specs.output)) +
                       "\n\n*cpp_unique_options:\n+ -idirafter /usr/include\n\n");
      const auto link = path::join(folder, "libstdc++.so");
      const std::string own = "../../../../own-runtime/lib/libstdc++.so.6";
      if (system.exists(path::join(folder, own))) replace_by_link(system, link, own);
    }
  }
  return gxx;
}

// Of a whole Python, only the headers are wanted.
void lay_out_python_headers(System& system, const std::string& root) {
  for (const auto& entry : system.children(root)) {
    if (path::name(entry) != "include") system.remove_tree(entry);
  }
}

}  // namespace

Environment finish_toolchain(Machine& machine, const Download& download, const std::string& folder,
                             const Strings& packages) {
  auto& system = machine.system;
  const auto tool = download.need.tool;
  Environment variables;
  remove_broken_links(system, folder);
  if (tool == Tool::toolkit) {
    lay_out_toolkit(system, folder);
    variables["CUDA_HOME"] = folder;
  } else if (tool == Tool::compiler) {
    variables["CXX"] = lay_out_compiler(machine, folder);
  } else if (tool == Tool::python_headers) {
    lay_out_python_headers(system, folder);
  }
  mark_as_toolchain(system, {folder, tool, download.version, packages});
  return variables;
}

bool finish_cutlass(Machine& machine, const PrivateToolchain& toolchain) {
  const auto cutlass = cutlass_in(machine, path::join(toolchain.path, "include"));
  const auto needs = missing_cutlass(machine);
  const bool is_needed = std::any_of(needs.begin(), needs.end(), [&](const ToolNeed& need) {
    return has_names(machine.system, cutlass, split(need.header, " "));
  });
  if (is_needed) mark_as_toolchain(machine.system, toolchain);
  return is_needed;
}

}  // namespace torchmend
