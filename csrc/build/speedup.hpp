// Puts the launcher before the compilers that it may speed up. See csrc/speed/launch.hpp.
#pragma once

#include <string>
#include <vector>

#include "model/plan.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

class Speedup {
 public:
  // Edits the `steps` that are about to run, and their `environment`.
  Speedup(Machine& machine, const Request& request, const Plan& plan, const Scratch& scratch,
          std::vector<Step>& steps, Environment& environment);

  // Logs show the commands as a user would run them.
  std::string hidden_in(std::string_view output) const;

 private:
  std::string launcher_;
};

SpeedLevel speed_of(const Settings& settings, const Plan& plan);
// Marks a cached result that may have been compiled with narrowed headers.
Records speed_rows(SpeedLevel speed);
bool suits_speed(SpeedLevel speed, const Records& rows);

}  // namespace torchmend
