// The entry point of the launcher, the process that ninja starts in place of a compiler. It runs
// one compiler call by the fastest route that gives the same object: from the cache, with narrowed
// headers, or unchanged.
#pragma once

#include "sys/system.hpp"

namespace torchmend {

// Whatever goes wrong on a faster route, the result is that of running `argv` as it is.
Exit launch(System& system, Environment environment, Strings argv);

}  // namespace torchmend
