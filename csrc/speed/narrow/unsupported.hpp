// Detects the constructs with which narrowed text might compile and yet mean something else, such
// as coroutines. No compile error would reveal that, so these files must get the full headers.
#pragma once

#include "speed/narrow/reach.hpp"
#include "util/text.hpp"

namespace torchmend {

// Throws NeedsFullHeaders if the user's code may depend on declarations that it does not name.
void refuse_unsupported(const Unit& unit);

// Looks for the same constructs in a source's own logical lines. That finds fewer of them, but
// saves running the preprocessor.
bool shows_unsupported_construct(const Strings& lines);

}  // namespace torchmend
