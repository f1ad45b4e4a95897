// Runs steps once, through ninja if the plan uses it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "build/console.hpp"
#include "cache/manifest.hpp"
#include "model/plan.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct Failure {
  std::optional<std::size_t> step;
  std::string text;       // the command and what it printed
  bool at_load = false;   // the text is Python's exception
  bool is_final = false;  // the library's initialisers have run, so it must not be built again
  Manifest inputs;        // the failure is known to recur only while these are the same
};

struct Attempt {
  std::string log;
  std::vector<Failure> failures;
  std::vector<std::size_t> finished;
};

struct Runner {
  const Request& request;
  Machine& machine;
  const Console& console;

  // Runs the `chosen` steps of the plan. ninja's files go into `scratch`, except that under
  // setuptools its logs stay in the build folder and tell it what is up to date.
  Attempt run(const Plan& plan, const std::vector<std::size_t>& chosen,
              const Scratch& scratch) const;
};

// Splits ninja's output by step.
Attempt read_ninja_output(std::string_view log, const Plan& plan);

}  // namespace torchmend
