// Preprocesses a prefix (prefix.hpp) to learn whether it can be precompiled, which files it reads,
// and which of its macros and folders affect them. It refuses headers that would behave differently
// when precompiled, such as those that leave a `#pragma pack` in force.
#pragma once

#include "speed/compilation.hpp"
#include "speed/identifier_set.hpp"

namespace torchmend {

struct PrefixAnalysis {
  Nanoseconds started = 0;
  IdentifierSet identifiers;
  Prefix noticed;  // the items that can affect the headers
  Strings files;   // the headers that the prefix reads
};

// Nothing if the prefix cannot be precompiled. The source file still includes the same headers
// after the precompiled one, so reading them a second time must change nothing.
std::optional<PrefixAnalysis> analyse_prefix(const Compilation& compilation, const Prefix& prefix);

// The compiler and its flags, with the macros and include folders replaced by those in `items`.
Strings command_with(const Compilation& compilation, const Prefix& items);

}  // namespace torchmend
