// Preprocesses a prefix once, to learn whether and how it can be precompiled.
#pragma once

#include "speed/compilation.hpp"
#include "speed/vocabulary.hpp"

namespace torchmend {

struct PrefixSurvey {
  Nanoseconds started = 0;
  Vocabulary vocabulary;
  Prefix noticed;
  Strings files;  // that it reads
};

// Nothing if reading the prefix a second time would change anything: the source file still holds
// it, and is compiled after the precompiled header.
std::optional<PrefixSurvey> survey_prefix(const Compilation& compilation, const Prefix& prefix);

// The compiler and all its flags, of which only the `given` ones name macros and include folders.
Strings command_with(const Compilation& compilation, const Prefix& given);

}  // namespace torchmend
