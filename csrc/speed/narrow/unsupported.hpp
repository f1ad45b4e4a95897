// The cases in which narrowed text might compile and still mean something else.
#pragma once

#include "speed/narrow/reach.hpp"
#include "util/text.hpp"

namespace torchmend {

// Throws NeedsFullHeaders if the user's code rests on more than the names that it spells.
void refuse_unsupported(const Unit& unit);

// The same doubts, as far as a source's own logical lines show them without a preprocessor.
bool shows_unsupported_construct(const Strings& lines);

}  // namespace torchmend
