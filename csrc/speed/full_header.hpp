// Torch's headers, whole, as the compiler's own precompiled header.
#pragma once

#include "speed/shared_headers.hpp"

namespace torchmend {

void make_full_header(const Compilation& compilation, const SharedHeaders& headers);
// Nothing if the file has to be compiled without it after all.
std::optional<Exit> compile_with_full_header(const Compilation& compilation, const Entry& entry);

}  // namespace torchmend
