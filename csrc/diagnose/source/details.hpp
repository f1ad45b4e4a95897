// Adds to a compile error what the compiler printed around it: the line of source, the nearest
// overloads, its notes, and its own suggestion. A mistake that has no suggestion gets no help.
#pragma once

#include "diagnose/source/trail.hpp"

namespace torchmend::logs {

// Takes a compiler's canonical `words` for the message, and a "did you mean" in them for the help.
void use_compilers_words(std::string_view words, Diagnostic& diagnostic);

// The diagnostic must be at its last place, which may be the user's line of its trail.
void add_details(const Record& record, const IsLibrary& is_library, Diagnostic& diagnostic);

}  // namespace torchmend::logs
