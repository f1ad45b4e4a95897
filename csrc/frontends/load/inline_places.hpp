// Words a load()'s report in the user's terms. The compiler reads a hashed copy of the file that
// load_inline generated, but the user knows only the strings that they passed.
#pragma once

#include "model/report.hpp"
#include "model/request.hpp"

namespace torchmend {

// Afterwards no text names a hashed file, and each place outside the log is an argument of the call
// and a line in it.
void use_callers_names(const Request& request, Report& report);

}  // namespace torchmend
