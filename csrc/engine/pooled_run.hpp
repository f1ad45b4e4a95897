// Runs the steps of a guessed build. It takes ninja's place, because the number of jobs changes
// while it runs: a compile is stopped when a more urgent build needs its place, and started again
// when there is room.
#pragma once

#include <functional>
#include <vector>

#include "engine/attempt.hpp"
#include "engine/job_pool.hpp"

namespace torchmend {

struct PooledStep {
  std::size_t index = 0;  // in the plan
  Step step;
};

// `how` has the environment and the directory for every step. Throws Withdrawn, also if
// `is_outdated` says so when the real call has come to wait.
Attempt run_in_pool(System& system, Ticket& ticket, std::vector<PooledStep> steps,
                    const Invocation& how, const std::function<bool()>& is_outdated);

}  // namespace torchmend
