// Looks for code that relies on the threads of a warp running in step, which they need not do from
// sm_70 on. The sign is a volatile array that is written at one index and read at another, with no
// barrier in between.
#pragma once

#include <string>

#include "port/translation_unit.hpp"

namespace torchmend::port {

// "file:line" of the first such read; "" if there is none.
std::string find_lockstep(const TranslationUnit& unit);

}  // namespace torchmend::port
