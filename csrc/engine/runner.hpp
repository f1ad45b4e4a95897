// Runs a plan's steps once, through ninja if the plan uses it, and assigns each failure in the
// output to its step. It neither diagnoses nor repairs; the RepairLoop does that. The plan's own
// commands decide the outcome, so a step that fails behind a compiler cache which the runner has
// added is run again without.
#pragma once

#include <string>
#include <vector>

#include "engine/attempt.hpp"
#include "engine/console.hpp"
#include "engine/job_pool.hpp"
#include "model/plan.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct Runner {
  const Request& request;
  Machine& machine;
  const Console& console;
  Ticket* ticket = nullptr;  // set for a guess; a real build gets its own for each run
  // Started, and emptied, by the first run. By then the real build has its place in the pool.
  std::vector<Request>* guesses = nullptr;

  // Runs the `chosen` steps of the plan. ninja's files go into `scratch`, except that under
  // setuptools its logs stay in the build folder and tell it what is up to date.
  Attempt run(const Plan& plan, const std::vector<std::size_t>& chosen,
              const Scratch& scratch) const;

 private:
  Attempt run_as_given(const Plan& plan, const std::vector<std::size_t>& chosen,
                       const Scratch& scratch) const;
};

// Splits ninja's output by step.
Attempt read_ninja_output(std::string_view log, const Plan& plan);

}  // namespace torchmend
