// The part of torch's headers that one file used, precompiled by gcc for the files after it. Those
// get what else they reach as text.
#pragma once

#include "speed/shared_headers.hpp"

namespace torchmend {

// Both throw NeedsFullHeaders.
void make_narrowed_header(const Compilation& compilation, const SharedHeaders& headers);
// Nothing if the entry does not fit what this file uses.
std::optional<Exit> compile_with_narrowed_header(const Compilation& compilation,
                                                 const Entry& entry);

}  // namespace torchmend
