// Edits a plan's link step, so that the linker and then the loader find a library. An rpath never
// names the cache, a private toolchain or a temporary folder.
#pragma once

#include "repair/choice.hpp"

namespace torchmend {

Change edit(const Case& problem, Plan plan, const ExposeLibrary& fix);
Change edit(const Case& problem, Plan plan, const MakeLoadable& fix);

}  // namespace torchmend
