#include "inspect/loadability.hpp"

#include "sys/elf.hpp"
#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

bool loader_finds(Machine& machine, const ElfLibrary& extension, const std::string& soname) {
  auto& system = machine.system;
  // $ORIGIN is where the file will be installed, which is not known yet.
  if (contains(extension.rpath, "ORIGIN") || !system.mapped_library(soname).empty()) return true;
  auto folders = split(extension.rpath, ":");
  append(folders, machine.path_list("LD_LIBRARY_PATH"));
  append(folders, system_library_folders());
  folders.push_back(path::join(machine.context.python.prefix, "lib"));  // in conda's Python's rpath
  for (const auto& text :
       split(system.read("/etc/ld.so.cache").value_or(""), std::string_view("\0", 1))) {
    if (path::is_absolute(text) && path::name(text) == soname) {
      folders.push_back(path::parent(text));
    }
  }
  return !library_in(system, folders, ":" + soname).empty();
}

}  // namespace

std::optional<Diagnostic> load_obstacle(Machine& machine, const std::string& file) {
  auto& system = machine.system;
  const auto extension = read_elf(system, file).value_or(ElfLibrary{});
  const auto runtime = system.mapped_library("libstdc++.so.6");
  const auto offered = read_elf(system, runtime).value_or(ElfLibrary{}).versions;
  for (const auto& version : extension.wanted_versions) {
    if (offered.empty() || has(offered, version) ||
        !starts_with_any(version, {"GLIBCXX_", "CXXABI_"})) {
      continue;
    }
    return Diagnostic{Code::libstdcxx_too_old,
                      formatted("the extension needs {}, which {} lacks", version, runtime),
                      version};
  }
  // Only CUDA's libraries are checked. The package may bundle any others, or load them itself.
  for (const auto& soname : extension.needed) {
    if (!is_cuda_library(after(soname, "lib")) || loader_finds(machine, extension, soname)) {
      continue;
    }
    return Diagnostic{Code::runtime_library_not_found,
                      formatted("the loader would not find {}", soname), soname};
  }
  return std::nullopt;
}

}  // namespace torchmend
