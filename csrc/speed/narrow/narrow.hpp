// Cuts from a preprocessed file what its own code cannot reach. docs/speed.md has the argument.
//
// C++ finds declarations by name, so a declaration stays whenever a lookup from kept code might
// find it. Overloads, hiding and specialisations then work out as before, and macros have been
// expanded already. Line numbers stay as they were. Everything here throws NeedsFullHeaders.
#pragma once

#include <optional>
#include <string>

#include "speed/narrow/tokens.hpp"

namespace torchmend {

std::string narrowed(std::string_view preprocessed, const OriginOf& origin_of);

// What is worth precompiling of the headers at the start of a file.
struct SharedPart {
  std::string text;
  std::string inventory;  // what became of each declaration
};

// In both functions the first `shared_size` bytes of `preprocessed` are those headers.
SharedPart shared_part(std::string_view preprocessed, std::size_t shared_size,
                       const OriginOf& origin_of);
// What is left to compile after a shared part of the same headers; nothing if that does not fit.
std::optional<std::string> remainder_after(std::string_view inventory,
                                           std::string_view preprocessed, std::size_t shared_size,
                                           const OriginOf& origin_of);

}  // namespace torchmend
