#include "inspect/loadability.hpp"

#include <unordered_set>

#include "diagnose/text/names.hpp"
#include "diagnose/wanted_flags.hpp"
#include "inspect/inspect.hpp"
#include "inspect/near_match.hpp"
#include "inspect/signature.hpp"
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
  append(folders, loader_cache_folders(system, soname));
  return !library_in(system, folders, ":" + soname).empty();
}

using SymbolSet = std::unordered_set<std::string>;

SymbolSet exports_of(System& system, const Strings& files) {
  SymbolSet all;
  for (const auto& file : files) {
    const auto library = read_elf(system, file, Symbols::read).value_or(ElfLibrary{});
    all.insert(library.exports.begin(), library.exports.end());
  }
  return all;
}

bool is_torch_library(std::string_view name) {
  return starts_with_any(name, {"libc10.", "libc10_cuda", "libc10_hip", "libtorch.", "libtorch_cpu",
                                "libtorch_cuda", "libtorch_hip", "libtorch_python"});
}

Strings torch_libraries(Machine& machine) {
  auto files = machine.system.children(path::join(machine.context.torch.root, "lib"), "lib");
  const auto is_other = [](const std::string& file) { return !is_torch_library(path::name(file)); };
  files.erase(std::remove_if(files.begin(), files.end(), is_other), files.end());
  return files;
}

Strings not_in_torch(Machine& machine, Strings symbols) {
  for (const auto& file : torch_libraries(machine)) {
    symbols = not_exported(machine.system, file, std::move(symbols));
  }
  return symbols;
}

bool has_named(const Strings& files, const std::string& name) {
  return std::any_of(files.begin(), files.end(),
                     [&](const std::string& file) { return path::name(file) == name; });
}

// torch loads the CUDA runtime of its own major version, and no other.
bool lacks_cuda_runtime(Machine& machine, const ElfLibrary& extension, const std::string& soname) {
  const auto& cuda = machine.context.torch.cuda;
  if (!starts_with(soname, "libcudart.so.") || !cuda) return false;
  return leading_number(after(soname, ".so.")) != cuda->major_part() &&
         !loader_finds(machine, extension, soname);
}

// These export no C++ names but those of the standard library and of the compiler's runtime.
bool is_runtime_library(std::string_view soname) {
  return starts_with_any(soname, {"libstdc++.", "libgcc_s.", "libc.", "libm.", "libdl.", "librt.",
                                  "libpthread.", "libgomp", "ld-linux", "libcudart.", "libcuda.",
                                  "libcublas", "libcurand.", "libcusparse.", "libpython"});
}

std::optional<Diagnostic> missing_device_link(const ElfLibrary& extension) {
  // A library of the project's own may hold the device link.
  for (const auto& soname : extension.needed) {
    const bool is_cudas = is_cuda_library(before(after(soname, "lib"), "."));
    if (!is_cudas && !is_runtime_library(soname) && !is_torch_library(soname)) return std::nullopt;
  }
  for (const auto& symbol : extension.imports) {
    if (!starts_with(symbol, kUnlinkedDeviceCode)) continue;
    Diagnostic missing;
    name_missing_device_link(symbol, missing);
    return missing;
  }
  return std::nullopt;
}

// In a mangled name, one that the user chose starts with its length. `std` has letters for that.
bool is_chosen_name(std::string_view symbol) {
  if (!starts_with(symbol, "_Z")) return false;
  const auto name = symbol.substr(std::min(symbol.find_first_not_of("NKTVI", 2), symbol.size()));
  const auto letters = name.find_first_not_of("0123456789");
  return letters > 0 && letters < name.size() && !starts_with(name.substr(letters), "__");
}

std::optional<Diagnostic> first_undefined(Machine& machine, const std::string& file,
                                          const Strings& siblings) {
  auto& system = machine.system;
  const auto extension = read_elf(system, file, Symbols::imports).value_or(ElfLibrary{});
  const auto is_known = [](const std::string& soname) {
    return is_runtime_library(soname) || is_torch_library(soname);
  };
  // Any other library may define the name. So may the program that loads a plugin.
  if (!contains_any(path::name(file), {".cpython-", ".abi3."}) ||
      !std::all_of(extension.needed.begin(), extension.needed.end(), is_known)) {
    return std::nullopt;
  }
  Strings wanted;
  std::copy_if(extension.imports.begin(), extension.imports.end(), std::back_inserter(wanted),
               [](const auto& name) { return is_chosen_name(name) && !is_torch_symbol(name); });
  for (const auto& symbol : not_in_torch(machine, wanted)) {
    const auto& own = machine.once<SymbolSet>("exports of " + join(siblings, ":"),
                                              [&] { return exports_of(system, siblings); });
    if (own.count(symbol) > 0) continue;
    Diagnostic missing{Code::undefined_symbol,
                       formatted("it uses `{}`, which nothing defines", logs::demangled(symbol)),
                       symbol};
    missing.file = file;
    missing.help = "make the declaration and the definition agree, and list the source that has it";
    return missing;
  }
  return std::nullopt;
}

}  // namespace

bool may_be_cut(std::string_view symbol) {
  // A linker prints the symbol demangled, and the loader as it is.
  return is_torch_symbol(symbol) ||
         is_one_of(before(signature_of(symbol).scope, "::"),
                   {"std", "__gnu_cxx", "at", "c10", "torch", "caffe2", "pybind11"});
}

std::optional<Diagnostic> undefined_library_symbol(Machine& machine, const std::string& file) {
  auto& system = machine.system;
  const auto extension = read_elf(system, file, Symbols::imports).value_or(ElfLibrary{});
  Strings wanted;
  std::copy_if(extension.imports.begin(), extension.imports.end(), std::back_inserter(wanted),
               may_be_cut);
  const auto missing =
      not_in_torch(machine, not_exported(system, system.mapped_library("libstdc++.so.6"), wanted));
  if (missing.empty()) return std::nullopt;
  const auto& symbol = missing.front();
  return Diagnostic{Code::undefined_symbol,
                    formatted("it uses `{}`, which nothing defines", logs::demangled(symbol)),
                    symbol};
}

std::optional<Diagnostic> undefined_own_symbol(Machine& machine, const std::string& file,
                                               const Strings& siblings) {
  auto missing = first_undefined(machine, file, siblings);
  if (missing) add_near_match(machine, file, *missing);
  return missing;
}

std::optional<Diagnostic> mismatched_symbol(Machine& machine, const std::string& file,
                                            const ObjectFiles& objects) {
  auto missing = first_undefined(machine, file, {});
  if (!missing) return std::nullopt;
  const auto match = add_near_match(machine, objects, *missing);
  if (!missing->notes.empty()) remember_near_match(machine, file, *missing);
  // With no match, the package may mean to load the definition from elsewhere.
  if (match == NearMatch::none) return std::nullopt;
  if (match == NearMatch::likely) missing->severity = Severity::warning;
  missing->file.clear();  // it lies in a build folder
  missing->message = "the extension will not load: " + missing->message;
  return missing;
}

std::optional<Diagnostic> torch_obstacle(Machine& machine, const std::string& file,
                                         const Strings& siblings) {
  auto& system = machine.system;
  const auto extension = read_elf(system, file, Symbols::imports).value_or(ElfLibrary{});
  Strings wanted;
  std::copy_if(extension.imports.begin(), extension.imports.end(), std::back_inserter(wanted),
               is_torch_symbol);
  if (wanted.empty()) return std::nullopt;
  const auto torch_files = torch_libraries(machine);
  if (torch_files.empty()) return std::nullopt;
  for (const auto& soname : extension.needed) {
    if (has_named(siblings, soname) || has_named(torch_files, soname)) continue;
    if (is_torch_library(soname) || lacks_cuda_runtime(machine, extension, soname)) {
      const auto& version = machine.context.torch.version;
      return Diagnostic{Code::runtime_library_not_found,
                        formatted("it needs {}, which torch {} does not bring", soname, version),
                        soname};
    }
    if (contains(soname, "torch")) return std::nullopt;  // another package may define the symbols
  }
  for (const auto& symbol : not_in_torch(machine, wanted)) {
    const auto& own = machine.once<SymbolSet>("exports of " + join(siblings, ":"),
                                              [&] { return exports_of(system, siblings); });
    if (own.count(symbol) > 0) continue;
    Diagnostic missing{Code::torch_abi_mismatch,
                       formatted("this torch does not define `{}`", logs::demangled(symbol)),
                       symbol};
    inspect_symbol(machine, false, missing);
    return missing;
  }
  return std::nullopt;
}

bool links_torch(System& system, const std::string& library) {
  const auto needed = read_elf(system, library).value_or(ElfLibrary{}).needed;
  return std::any_of(needed.begin(), needed.end(), [](const std::string& name) {
    return starts_with_any(name, {"libtorch", "libc10"});
  });
}

bool has_fitting_library(Machine& machine, const Strings& libraries) {
  return std::any_of(libraries.begin(), libraries.end(), [&](const std::string& library) {
    return links_torch(machine.system, library) && !torch_obstacle(machine, library, libraries) &&
           !undefined_own_symbol(machine, library, libraries);
  });
}

std::optional<Diagnostic> load_obstacle(Machine& machine, const std::string& file) {
  auto& system = machine.system;
  const auto extension = read_elf(system, file, Symbols::imports).value_or(ElfLibrary{});
  if (auto missing = missing_device_link(extension)) return missing;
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
