// Finds the declarations that lookups from the user's code can reach, directly or not.
//
// It runs twice. The first pass uses heuristics to estimate which functions are called, and so need
// their bodies. The second uses none, and keeps whatever a lookup from the kept code may find.
#pragma once

#include "speed/narrow/needs.hpp"

namespace torchmend {

// One flag for each piece.
using Flags = std::vector<bool>;

struct Unit {
  Unit(std::string_view text, const OriginOf& origin_of);
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;

  const Tokens tokens;
  const Outline outline;
  Mentions mentions;
  const Needs needs;
};

// Estimates the pieces whose code may run. Missing one costs time, but never changes a result.
Flags likely_used(Unit& unit);
// Every piece that a lookup may find, if the functions outside `used` lose their bodies.
Flags reachable(Unit& unit, const Flags& used);

}  // namespace torchmend
