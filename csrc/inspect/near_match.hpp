// Explains an undefined symbol of the extension's own by the definition that was meant: one with
// other parameters, another scope or linkage, or in a source that is not part of the build.
#pragma once

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

enum class NearMatch {
  none,
  likely,  // a library that the program loads first may still define the symbol
  sure,    // another object of the build defines it, and nothing uses that definition
};

// Sets a note and the help, also if it finds only the symbol's user.
NearMatch add_near_match(Machine& machine, const ObjectFiles& objects, Diagnostic& diagnostic);

// A linked library no longer shows which source a symbol is from, and an installer deletes the
// objects. So the match is kept in the cache under the library's content, for its first import.
void remember_near_match(Machine& machine, const std::string& library,
                         const Diagnostic& diagnostic);
// Takes that match, or else the library's own nearest symbol.
void add_near_match(Machine& machine, const std::string& library, Diagnostic& diagnostic);

}  // namespace torchmend
