// An Attempt is the outcome of doing the work once. A front end hands it to the RepairLoop, which
// alone decides whether there is to be another.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/manifest.hpp"
#include "model/plan.hpp"

namespace torchmend {

struct Failure {
  std::optional<std::size_t> step;
  std::string text;       // the command and what it printed
  bool at_load = false;   // the text is Python's exception
  bool is_final = false;  // it must not be done again, as when a library's initialisers have run
  Manifest inputs;        // the failure is known to recur only while these are the same
  Diagnostics causes;     // set if the front end knows them without reading the text
};

// Something from outside, because of which an attempt proves nothing.
enum class Disturbance { none, input_changed, folder_deleted };

constexpr int kMostLostFolders = 64;  // every rank of a job may delete it once

struct Attempt {
  std::string log;
  std::vector<Failure> failures;
  std::vector<std::size_t> finished;
  // Faults that the tool has let pass, such as a library that will not load. One that cannot be
  // repaired is only a warning.
  Diagnostics flaws;
  Disturbance disturbance = Disturbance::none;
  ObjectFiles objects;  // they show what was meant to define an undefined symbol

  void add_failure(const Diagnostic& cause, std::optional<std::size_t> step = std::nullopt) {
    failures.emplace_back().step = step;
    failures.back().causes = {cause};
  }
};

}  // namespace torchmend
