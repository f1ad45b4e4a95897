// Preprocesses a prefix once, to learn whether and how it can be precompiled.
#pragma once

#include "speed/compilation.hpp"
#include "speed/identifier_set.hpp"

namespace torchmend {

struct PrefixAnalysis {
  Nanoseconds started = 0;
  IdentifierSet identifiers;
  Prefix noticed;
  Strings files;  // that it reads
};

// Nothing if reading the prefix a second time would change anything: the source file still holds
// it, and is compiled after the precompiled header.
std::optional<PrefixAnalysis> analyse_prefix(const Compilation& compilation, const Prefix& prefix);

// The compiler and all its flags, of which only the `items` ones name macros and include folders.
Strings command_with(const Compilation& compilation, const Prefix& items);

}  // namespace torchmend
