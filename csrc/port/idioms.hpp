// Finds old code that is recognised by the tokens around a name, and not by the name alone. As in
// uses.hpp, the search may err either way, and every edit lies inside its file.
#pragma once

#include "port/uses.hpp"

namespace torchmend::port {

// Adds `tensor.type()` in dispatch macros, THCState variables, removed members of cudaDeviceProp,
// torch 0.4's calls, and overloads that CUDA now defines itself. `uses` holds the names that were
// found already.
void find_idioms(const TranslationUnit& unit, const Installation& installation, Uses& uses);

}  // namespace torchmend::port
