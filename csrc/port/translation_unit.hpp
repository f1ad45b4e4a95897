// The project's own files that one compile reads, and which of their lines it may compile.
// Includes are followed as the compiler would follow them. Installed headers are left out, and so
// is a bundled copy of an installed library, which is replaced whole and never edited.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "port/macros.hpp"
#include "port/source_file.hpp"
#include "util/text.hpp"

namespace torchmend::port {

// How the reader reaches files, so that tests need no disk. Paths are absolute.
struct Files {
  // The same object for every path to one file; null if it cannot be read.
  std::function<const SourceFile*(const std::string&)> open;
  std::function<bool(const std::string&)> exists;
  std::function<bool(const std::string&)> is_installed;
};

struct Compile {
  std::string source;
  Strings forced_includes;  // -include
  Strings quote_folders;    // -iquote
  Strings folders;          // -I, then -isystem
  // nvcc reads a file once for the host and once for each architecture.
  std::vector<Macros> passes;
};

// The project file that an #include resolves to.
struct Inclusion {
  Include include;
  std::string path;
  const SourceFile* file = nullptr;  // null in a bundled library
};

struct UnitFile {
  const SourceFile* file = nullptr;
  std::string path;                             // as the compiler would spell it
  std::vector<bool> is_active;                  // for each line: it may be compiled
  std::map<std::size_t, Inclusion> inclusions;  // by line, active or not
  std::vector<std::size_t> code;  // the tokens that may be compiled, with the bodies of macros
};

// The source comes first. Empty if that cannot be read.
using TranslationUnit = std::vector<UnitFile>;

TranslationUnit read_translation_unit(const Files& files, const Compile& compile);

struct BundledLibrary {
  std::string name;    // its folder: "cub", "thrust", ...
  std::string parent;  // the folder that holds that one

  bool operator==(const BundledLibrary& other) const {
    return name == other.name && parent == other.parent;
  }
};

// The library that torch or the toolkit ships too, if `path` lies in a project's copy of one.
std::optional<BundledLibrary> bundled_library_at(const Files& files, const std::string& path);
// The folder names of all such libraries.
Strings library_names();

}  // namespace torchmend::port
