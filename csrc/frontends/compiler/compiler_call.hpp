// The front end for one compiler command that another tool has written: Inductor, Triton, or the
// build files of CMake. That tool runs the command itself first, so a healthy build starts no
// further process, and its own cache decides what is compiled.
#pragma once

#include <optional>
#include <string>

#include "model/report.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

enum class Author {
  generator,  // Inductor or Triton: the source is theirs, and this process loads the result
  project,    // the source is the user's, and other commands link the result
};

struct CompilerCall {
  Author author = Author::generator;
  Strings argv;
  std::string directory;
};

struct CallOutcome {
  Report report;
  Diagnostics repaired;  // causes that the author's next commands would run into as well
};

// Repairs a command that has run. `failure` is its output if it failed; otherwise only its result
// is inspected.
CallOutcome finish_call(Machine& machine, const CompilerCall& call,
                        const std::optional<std::string>& failure);
// Runs a command, with the repairs for `known` causes made first.
CallOutcome run_call(Machine& machine, const CompilerCall& call, const Diagnostics& known);

}  // namespace torchmend
