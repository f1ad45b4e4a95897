// The background process of a look-ahead. It builds each guess of a batch in a thread of its own,
// and the job pool decides which of them may compile.
#pragma once

#include "engine/look_ahead.hpp"

namespace torchmend {

// Returns when all have ended, and removes the batch's `file`.
void build_guesses(System& system, const Environment& environment, const std::string& file);

}  // namespace torchmend
