// Diagnostics and repairs as rows of the cache's files.
#pragma once

#include "model/diagnostic.hpp"
#include "util/rows.hpp"

namespace torchmend {

Row to_row(const Diagnostic& diagnostic);
Row to_row(const Repair& repair);
Diagnostics diagnostics_in(const Rows& records);
Repairs repairs_in(const Rows& records);

}  // namespace torchmend
