// setuptools never loads what it builds, so a load that is bound to fail is read from the file.
#pragma once

#include <optional>
#include <string>

#include "model/diagnostic.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Why a Python like this one, with torch imported, could not load `file`; nothing if it could.
std::optional<Diagnostic> load_obstacle(Machine& machine, const std::string& file);

}  // namespace torchmend
