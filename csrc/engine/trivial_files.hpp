// Finds the files that compile in less time than a gate and a look-up in the cache would add. They
// run as under stock torch. That shows only in a build of many files, so a small one has none.
#pragma once

#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// True for a few lines of C or C++ that use no templates, and no headers but the C library's and
// equally plain ones. A wrong answer costs only time.
bool is_trivial(Machine& machine, const Request& request, const Plan& plan, const Step& step);

}  // namespace torchmend
