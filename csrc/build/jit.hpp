// A load(): from the cache if it is there, else built by one process while the others wait.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "build/console.hpp"
#include "model/report.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"
#include "util/records.hpp"

namespace torchmend {

struct Loader {
  // Torch's own checks, which start processes and so are put off until the cache has missed.
  std::function<void()> before_build;
  // Opens `pin`, after `preload`, as if it were `file`. Gives the exception's text if that fails.
  std::function<std::optional<std::string>(const std::string& pin, const std::string& file,
                                           const Strings& preload)>
      load;
};

struct JitResult {
  Report report;
  std::string mapped;  // the pin, if the library is in the process now, even after a failure
  Records inputs;      // its manifest
};

JitResult load_extension(Request request, Machine& machine, const Console& console,
                         const Loader& loader);

}  // namespace torchmend
