// The launcher's side: runs one compiler call by the fastest route that gives the same object.
#pragma once

#include "sys/system.hpp"

namespace torchmend {

// Whatever goes wrong on a faster route, the result is that of running `argv` as it is.
Exit launch(System& system, Environment environment, const std::string& directory, Strings argv);

}  // namespace torchmend
