// Preprocesses a prefix once, to learn whether and how it can be precompiled.
#pragma once

#include "speed/compilation.hpp"
#include "speed/vocabulary.hpp"

namespace torchmend {

// Each macro's name, and the rest of its #define line.
using Macros = std::map<std::string, std::string>;

struct PrefixSurvey {
  Nanoseconds started = 0;
  Vocabulary vocabulary;
  Prefix noticed;
  Strings files;             // that it reads
  std::string text;          // preprocessed
  std::int64_t counter = 0;  // the next __COUNTER__
  Macros preset;             // by the compiler and its flags
};

// Nothing if reading the prefix a second time would change anything: the source file still holds
// it, and is compiled after the precompiled header.
std::optional<PrefixSurvey> survey_prefix(const Compilation& compilation, const Prefix& prefix);

// The -D and -U flags that define what the prefix does.
Strings macro_flags(const Compilation& compilation, const PrefixSurvey& survey);

// The compiler and all its flags, of which only the `given` ones name macros and include folders.
Strings command_with(const Compilation& compilation, const Prefix& given);

}  // namespace torchmend
