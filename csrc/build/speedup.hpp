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

// Marks a cached result that may have been compiled with narrowed headers.
Records speed_rows(const Settings& settings);
bool suits_speed(const Settings& settings, const Records& rows);

}  // namespace torchmend
