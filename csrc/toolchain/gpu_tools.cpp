#include "toolchain/gpu_tools.hpp"

#include "toolchain/libraries.hpp"
#include "toolchain/toolkits.hpp"
#include "util/path.hpp"

namespace torchmend {

std::string find_driver_library(Machine& machine) {
  auto& system = machine.system;
  Strings files{system.mapped_library("libcuda.so.1")};
  auto folders = machine.path_list("LD_LIBRARY_PATH");
  append(folders, system_library_folders());
  append(folders, driver_folders(system));
  for (const auto& folder : folders) append(files, system.children(folder, "libcuda.so"));
  for (const auto& file : files) {
    if (file.empty()) continue;
    const auto library = inspect_library(machine, file, "cuda");
    if (library.problem.empty() && !library.is_stub) return file;
  }
  return "";
}

std::optional<Version> assembler_version(Machine& machine, const std::string& ptxas) {
  return Version::parse(after(machine.ask({{ptxas, "--version"}}).output, "release "));
}

std::vector<Assembler> find_assemblers(Machine& machine) {
  auto roots = machine.nvidia_wheels();
  roots.push_back(machine.context.torch.root);
  for (const auto& toolkit : find_toolkits(machine)) roots.push_back(toolkit.root);
  Strings files{machine.which("ptxas")};
  for (const auto& root : roots) add_once(files, path::join(root, "bin/ptxas"));
  std::vector<Assembler> assemblers;
  for (const auto& file : files) {
    if (!path::is_absolute(file) || !machine.system.is_program(file)) continue;
    if (const auto version = assembler_version(machine, file))
      assemblers.push_back({file, *version});
  }
  std::stable_sort(assemblers.begin(), assemblers.end(),
                   [](const Assembler& a, const Assembler& b) { return a.version < b.version; });
  return assemblers;
}

bool assembles_for(Machine& machine, const std::string& ptxas, const std::string& target) {
  const auto key = machine.store.key({"assembles", machine.system.identity(ptxas), target});
  if (machine.store.recall_answer(key)) return true;
  const bool can = contains(machine.system.read(ptxas).value_or(""), target) ||
                   !contains(machine.ask({{ptxas, "--gpu-name=" + target, "--version"}}).output,
                             "is not defined");
  if (can) machine.store.remember_answer(key, "yes");
  return can;
}

}  // namespace torchmend
