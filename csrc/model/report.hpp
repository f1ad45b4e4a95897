// A Report is the outcome of a build or a check: what was found, what was repaired, and the log.
// After a failure its first diagnostic is the root cause, and selects the exception's class.
#pragma once

#include <string>

#include "model/diagnostic.hpp"

namespace torchmend {

struct Report {
  bool ok = true;
  Diagnostics diagnostics;  // errors that stand, then warnings, then errors that were repaired
  Repairs repairs;
  std::string log;
  std::string log_path;
  std::string first_error;  // the failing tool's first error line
  bool failed_at_load = false;

  Code code() const { return ok || diagnostics.empty() ? Code::unknown : diagnostics.front().code; }
};

}  // namespace torchmend
