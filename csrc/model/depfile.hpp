// Parses the make-style dependency files in which compilers and linkers list what they have read.
#pragma once

#include "util/text.hpp"

namespace torchmend {

// The prerequisites, with make's escapes undone.
Strings read_depfile(std::string_view text);
std::string depfile_text(std::string_view target, const Strings& prerequisites);
// The same text with one file named in place of another.
std::string renamed_in_depfile(std::string_view text, std::string_view from, std::string_view to);

}  // namespace torchmend
