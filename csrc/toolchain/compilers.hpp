// Host compilers: which are installed, and which of them can do a given job.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"
#include "toolchain/toolkits.hpp"

namespace torchmend {

struct Compiler {
  std::string path;
  bool is_clang = false;
  std::optional<Version> version;
  std::string problem;  // why it cannot compile C++; "" if it can

  std::string label() const;  // "gcc 12.2 (/usr/bin/g++)"
};

using Compilers = std::vector<Compiler>;

Compiler inspect_compiler(Machine& machine, const std::string& program);
// Working ones first; among them gcc before clang, and newer before older.
const Compilers& find_compilers(Machine& machine);

// What compiles the step's host code: its own program, or nvcc's -ccbin, NVCC_CCBIN or gcc.
std::string host_compiler_of(Machine& machine, const Step& step);
// The variable that decides nvcc's host compiler; "" if none does.
std::string variable_naming_host(Machine& machine, const Step& step);
// Changes that take -ccbin out of nvcc's variables, so that the one in a command counts.
Environment variables_without_host(Machine& machine);

// The folders in which the compiler, when it links, looks for libraries by itself.
Strings default_library_folders(Machine& machine, const std::string& compiler);
// The GLIBCXX_3.4.N of the libstdc++ that it links, and of the one in this process; 0 if unknown.
int linked_libstdcxx(Machine& machine, const std::string& compiler);
int loaded_libstdcxx(Machine& machine);

}  // namespace torchmend
