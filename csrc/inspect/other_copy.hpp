// Explains a symbol that is missing although its library is linked: the loader has taken another
// copy of that library, or the installed one is of the wrong version.
#pragma once

#include <string>

#include "model/diagnostic.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// `importer` is the file that lacks the error's symbol, and `expected` the library that should
// define it, as after -l, or "". True if no change to the importer's link can help. The error then
// keeps its help, unless the machine shows a more exact one.
bool inspect_linked_libraries(Machine& machine, const std::string& importer,
                              const std::string& expected, Diagnostic& error);

}  // namespace torchmend
