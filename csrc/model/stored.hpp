// Diagnostics and repairs as rows of the cache's files.
#pragma once

#include "model/diagnostic.hpp"
#include "util/records.hpp"

namespace torchmend {

Record to_record(const Diagnostic& diagnostic);
Record to_record(const Repair& repair);
Diagnostics diagnostics_in(const Records& records);
Repairs repairs_in(const Records& records);

}  // namespace torchmend
