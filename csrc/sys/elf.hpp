// Reads the soname, dependencies and symbols of a shared library from its ELF sections. Loading it
// instead would run its initialisers. Every offset is checked, so any bytes are safe input.
#pragma once

#include <optional>
#include <string>

#include "sys/system.hpp"

namespace torchmend {

struct ElfLibrary {
  int machine = 0;  // EM_X86_64, EM_AARCH64, ...
  std::string soname;
  std::string rpath;
  Strings needed;
  Strings versions;         // the symbol versions that it defines, such as GLIBCXX_3.4.30
  Strings wanted_versions;  // and those that it needs
  Strings exports;          // filled only on request
  Strings imports;          // likewise; without the weak ones, which may stay undefined
};

enum class Symbols { skip, imports, read };

// Nothing unless the file is a whole, 64-bit, little-endian ELF file.
std::optional<ElfLibrary> read_elf(System& system, const std::string& path,
                                   Symbols symbols = Symbols::skip);

// Those of `names` that the library does not export. It is far quicker than reading all exports.
Strings not_exported(System& system, const std::string& path, Strings names);

struct ElfSymbol {
  enum class Kind { undefined, global, weak, local };
  std::string name;
  Kind kind = Kind::undefined;
};

// The functions and variables of an object file or a library, with the local ones.
std::vector<ElfSymbol> read_symbol_table(System& system, const std::string& path);

struct GpuImage {
  int architecture = 0;  // 86 for sm_86
  bool is_ptx = false;
};

// The kinds of GPU code that nvcc has embedded in the library, each once.
std::vector<GpuImage> read_gpu_images(System& system, const std::string& path);

}  // namespace torchmend
