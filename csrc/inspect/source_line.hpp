// Takes an error's line of source from the file itself. A compiler may show no line, as gcc does
// for "required from here", and nvcc shows it only after its macros have been expanded.
#pragma once

#include "model/diagnostic.hpp"

namespace torchmend {

// `text` is that of the error's file. nvcc puts a mistake inside a macro's arguments on the line
// where the macro starts, so that is moved to its own line.
void quote_source(std::string_view text, Diagnostic& error);

}  // namespace torchmend
