// From a build log to its causes. Reads the text alone, never this machine.
#pragma once

#include <string_view>

#include "model/diagnostic.hpp"

namespace torchmend {

// Root cause first, repeats folded; empty if the log shows no cause.
Diagnostics diagnose(std::string_view log);

}  // namespace torchmend
