// Chooses a host compiler that works with a given nvcc, C++ standard and torch. A candidate is
// accepted only after it has processed a tiny file, because one within nvcc's version range can
// still have headers that nvcc cannot read.
#pragma once

#include <optional>
#include <string>

#include "toolchain/compilers.hpp"

namespace torchmend {

struct CompilerNeed {
  std::string standard;            // "c++17"; "" for any
  std::optional<Toolkit> toolkit;  // set if it is to be nvcc's host compiler
  int newest_libstdcxx = 0;        // the N of GLIBCXX_3.4.N; 0 for any
  int oldest_gcc = 0;
  bool needs_openmp = false;
  Strings given_up;  // labels of compilers that have failed this build
};

struct CompilerChoice {
  std::optional<Compiler> compiler;
  Strings turned_down;  // "<compiler>: <reason>"
};

CompilerChoice choose_compiler(Machine& machine, const CompilerNeed& need);
// Why `compiler` does not meet the need; "" if it does.
std::string unmet_need(Machine& machine, const Compiler& compiler, const CompilerNeed& need);

// What the installed gccs show of the compiler that it takes, where nvcc cannot read their headers.
struct ClashCure {
  int newest_gcc = 0;                // 0 if no gcc's own headers are at fault
  bool needs_own_c_library = false;  // all gccs of a system share the one that is at fault
};

ClashCure cure_for_clash(Machine& machine, const CompilerNeed& need);

enum class Depth { preprocess, compile };

// Has nvcc process a small file with these flags. `host` only makes the answer's cache key.
Exit try_nvcc(Machine& machine, const std::string& nvcc, const std::string& host,
              const Strings& flags, const Environment& changes, Depth depth);
// True if nvcc starts but cannot compile, because a part is missing or of another version.
bool has_mixed_parts(Machine& machine, const Toolkit& toolkit);
// Whether the compiler can compile and link a file that uses OpenMP.
bool has_openmp(Machine& machine, const std::string& compiler);
// Has the compiler read the header in which torch refuses old compilers and standards.
Exit try_torch_guard(Machine& machine, const std::string& compiler, const std::string& standard);

}  // namespace torchmend
