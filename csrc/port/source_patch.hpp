// The edits that port a C++ or CUDA file for good, so that it needs none of torchmend's headers.
// An added include or helper is placed where it is compiled whenever its use is.
#pragma once

#include <string>
#include <vector>

#include "port/uses.hpp"

namespace torchmend::port {

// Today's form of each use, with the includes and helpers that it needs. All must be in `file`.
Edits lasting_edits(const SourceFile& file, const std::vector<const Use*>& uses);

// Puts a line before the file's first directive or code.
Edit line_at_top(const SourceFile& file, const std::string& line);

// The text of a compatibility header, as code that can stand in a source of the project.
std::string as_own_code(const std::string& family, std::string text);

}  // namespace torchmend::port
