// Hands guessed builds to a background process, and lets a real call wait for one.
//
// A guess only ever fills the cache, whose keys come from content. So a wrong guess costs processor
// time and nothing else, and a real call needs no knowledge of guesses beyond their leases.
#pragma once

#include <vector>

#include "engine/console.hpp"
#include "engine/job_pool.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct GuessBatch {
  Context context;  // less its environment, which may hold secrets and is inherited instead
  JobPool pool;
  std::vector<Request> guesses;  // the soonest first
};

bool may_look_ahead(Machine& machine);
// False if a command might write a file other than its output: the call may never come.
bool may_guess(Machine& machine, const Plan& plan);
// Best effort.
void start_guesses(Machine& machine, const std::vector<Request>& guesses);
GuessBatch read_batch(System& system, const std::string& file);

// As Lease::acquire_or_wait(), and tells the user. Adds the real builders to `awaited`.
bool acquire_or_wait(Lease& lease, Machine& machine, const Request& request, const Console& console,
                     Strings& awaited);

}  // namespace torchmend
