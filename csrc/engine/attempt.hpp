// An Attempt is the outcome of running a plan once: its output, and the steps that failed. A front
// end hands it to the RepairLoop. An attempt without failures is a success, unless it asks to be
// repeated.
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
  // Set if the attempt proves nothing, as when a file was edited while it ran. The loop does not
  // count such attempts, so the front end must limit them.
  bool must_repeat = false;
};

}  // namespace torchmend
