// The order in which the ways of compiling a file are tried. At most one attempt is thrown away.
#pragma once

#include "speed/brief.hpp"
#include "speed/compilation.hpp"

namespace torchmend {

Exit compile_fastest(const Compilation& compilation, const Brief& brief);
// Runs in a launcher of its own, to which compile_fastest() has given `task`.
Exit make_header(const Compilation& compilation, std::string_view task);

}  // namespace torchmend
