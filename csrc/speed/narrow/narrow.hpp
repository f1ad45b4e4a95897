// Cuts from a preprocessed file what its own code cannot reach. docs/speed.md has the argument.
//
// C++ finds declarations by name, so a declaration stays whenever a lookup from kept code might
// find it. Overloads, hiding and specialisations then work out as before, and macros have been
// expanded already. Line numbers stay as they were. Everything here throws NeedsFullHeaders.
#pragma once

#include <string>

#include "speed/narrow/tokens.hpp"

namespace torchmend {

std::string narrowed(std::string_view preprocessed, const OriginOf& origin_of);

}  // namespace torchmend
