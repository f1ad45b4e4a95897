// Parses the make-style dependency files in which compilers and linkers list what they have read.
#pragma once

#include "util/text.hpp"

namespace torchmend {

// The prerequisites, with make's escapes undone.
Strings read_depfile(std::string_view text);

}  // namespace torchmend
