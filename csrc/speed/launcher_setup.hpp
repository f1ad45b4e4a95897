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

class LauncherSetup {
 public:
  // Edits the `steps` that are about to run, and their `environment`. Each nvcc gets `threads`.
  LauncherSetup(Machine& machine, const Request& request, const Plan& plan, const Scratch& scratch,
                int threads, std::vector<Step>& steps, Environment& environment);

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

bool may_narrow(const Settings& settings, const Plan& plan = {});
// Marks a cached result that may have been compiled with narrowed headers.
Rows narrowing_rows(bool may_narrow);
// Whether a result with these rows may serve a build.
bool suits_narrowing(bool may_narrow, const Rows& rows);

}  // namespace torchmend
