// Puts the launcher (launch.hpp) before the compile commands that it may speed up, and removes it
// again from the output that the user sees. If the launcher cannot run, the commands stay as they
// are. Under ccache it goes behind ccache, so that ccache still sees the stock command.
#pragma once

#include <string>
#include <vector>

#include "model/plan.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// The share of the machine that a build may use, given the other builds of this process.
struct Room {
  int threads = 1;  // for each nvcc
  bool has_guesses = false;
};

class LauncherSetup {
 public:
  // Edits the `steps` that are about to run, and their `environment`.
  LauncherSetup(Machine& machine, const Request& request, const Plan& plan, const Scratch& scratch,
                const Room& room, std::vector<Step>& steps, Environment& environment);

  // Removes the launcher from `output`, so that logs show commands that a user could run.
  std::string hidden_in(std::string_view output) const;
  // After the run: a line for each file, if the caller asked for them with verbose=True.
  std::string routes_taken() const;

 private:
  struct Route {
    std::string source;
    std::string note;      // the launcher's file
    std::string fallback;  // what to say if it has written none
  };

  System& system_;
  std::string launcher_;
  std::vector<Route> routes_;
};

// Whether the launcher would keep this step of a setup.py in the cache.
bool is_cached_by_launcher(Machine& machine, const Plan& plan, const Step& step);

SpeedLevel speed_of(const Settings& settings, const Plan& plan);
// Marks a cached result that may have been compiled with narrowed headers.
Rows speed_rows(SpeedLevel speed);
bool suits_speed(SpeedLevel speed, const Rows& rows);

}  // namespace torchmend
