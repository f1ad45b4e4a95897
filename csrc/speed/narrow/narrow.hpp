// "Narrows" a preprocessed file: removes the library declarations that the user's code cannot
// reach, so that the compiler has less to parse. docs/speed.md explains why the result is the same.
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
