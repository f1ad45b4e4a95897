// Predicts from a linked extension's ELF headers whether it would fail to load. setuptools never
// loads what it builds, so such a failure would otherwise appear only at the first import. The file
// is only read, and none of its code runs.
#pragma once

#include <optional>
#include <string>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Why a Python like this one, with torch imported, could not load `file`; nothing if it could.
std::optional<Diagnostic> load_obstacle(Machine& machine, const std::string& file);

// Why the context's torch, which is only on disk, could not serve `file`; nothing if it could.
// `siblings` are the other libraries of its package, which may define what it needs.
std::optional<Diagnostic> torch_obstacle(Machine& machine, const std::string& file,
                                         const Strings& siblings);

bool links_torch(System& system, const std::string& library);
// A published wheel may hold a library for each torch or device, and load only the one that fits.
bool has_fitting_library(Machine& machine, const Strings& libraries);

// True for a symbol of torch, pybind11 or the standard library, whose headers narrowing cuts.
bool may_be_cut(std::string_view symbol);
// Such a symbol that `file` needs, and that neither torch nor libstdc++ defines.
std::optional<Diagnostic> undefined_library_symbol(Machine& machine, const std::string& file);

// A C++ function that the Python module `file` declares, and that none of its libraries defines.
std::optional<Diagnostic> undefined_own_symbol(Machine& machine, const std::string& file,
                                               const Strings& siblings);

// Such a function in a file that was just linked, if `objects` have a near match. It is an error if
// the match is sure, and else a warning.
std::optional<Diagnostic> mismatched_symbol(Machine& machine, const std::string& file,
                                            const ObjectFiles& objects);

}  // namespace torchmend
