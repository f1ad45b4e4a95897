// Finds the installed host compilers, and asks each for its kind, version and libraries. The name
// of the program is not trusted: `c++` may be clang, and a gcc may lack its C++ front end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/toolkits.hpp"

namespace torchmend {

struct Compiler {
  std::string path;
  CompilerKind kind = CompilerKind::gcc;
  std::optional<Version> version;
  std::string problem;  // why it cannot compile C++; "" if it can
  bool compiles_only_c = false;

  std::string label() const;  // "gcc 12.2 (/usr/bin/g++)"
  int major_version() const { return version.value_or(Version{}).major_part(); }
  // True for another name of the same compiler in the same folder, such as g++-12 for g++.
  bool is_twin_of(const Compiler& other) const;
};

using Compilers = std::vector<Compiler>;

Compiler inspect_compiler(Machine& machine, const std::string& program);
// Working ones first; among them installed before fetched, gcc before clang, and newer before
// older.
const Compilers& find_compilers(Machine& machine);

// The first one that can compile C; "" if there is none.
std::string find_c_compiler(Machine& machine);

// The folders in which the compiler, when it links, looks for libraries by itself.
Strings default_library_folders(Machine& machine, const std::string& compiler);
// The GLIBCXX_3.4.N of the libstdc++ that it links, and of the one in this process; 0 if unknown.
int linked_libstdcxx(Machine& machine, const std::string& compiler);
int loaded_libstdcxx(Machine& machine);

}  // namespace torchmend
