// Old code that no single name gives away: what a token means depends on the ones around it.
#pragma once

#include "port/uses.hpp"

namespace torchmend::port {

// Adds `tensor.type()` in dispatch macros, THCState variables, removed members of cudaDeviceProp,
// and overloads that CUDA now defines itself. `uses` holds the names that were found already.
void find_idioms(const TranslationUnit& unit, const Installation& installation, Uses& uses);

}  // namespace torchmend::port
