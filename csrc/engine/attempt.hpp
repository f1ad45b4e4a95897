// What came of running a plan once. A front end hands this to the repair loop.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/manifest.hpp"

namespace torchmend {

struct Failure {
  std::optional<std::size_t> step;
  std::string text;       // the command and what it printed
  bool at_load = false;   // the text is Python's exception
  bool is_final = false;  // the library's initialisers have run, so it must not be built again
  Manifest inputs;        // the failure is known to recur only while these are the same
  Diagnostics causes;     // set if the front end knows them without reading the text
};

struct Attempt {
  std::string log;
  std::vector<Failure> failures;
  std::vector<std::size_t> finished;
  // It proves nothing, as when a file was edited meanwhile. The front end bounds how often.
  bool must_repeat = false;
};

}  // namespace torchmend
