// Converts diagnostics and repairs to and from the rows of the cache's files, so that a process
// that takes a cached result can report what the builder did. Codes are stored by name, so the enum
// may be reordered.
#pragma once

#include "model/diagnostic.hpp"
#include "util/rows.hpp"

namespace torchmend {

Row to_row(const Diagnostic& diagnostic);
Row to_row(const Repair& repair);
Diagnostics diagnostics_in(const Rows& rows);
Repairs repairs_in(const Rows& rows);

}  // namespace torchmend
