// Makes and uses a gcc or clang precompiled header of torch's complete, unnarrowed headers. If a
// compile with it fails for a reason that may lie in the precompiled header, the caller is told to
// compile without it.
#pragma once

#include "speed/shared_headers.hpp"

namespace torchmend {

void make_full_header(const Compilation& compilation, const SharedHeaders& headers);
// Nothing if the file has to be compiled without it after all.
std::optional<Exit> compile_with_full_header(const Compilation& compilation, const Entry& entry);

}  // namespace torchmend
