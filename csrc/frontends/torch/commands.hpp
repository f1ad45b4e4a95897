// The front end for work whose commands torchmend sees. It applies a fix by editing them. load()
// and setuptools use it as it is, and the front end for single commands uses a part of it.
#pragma once

#include "engine/repair_loop.hpp"

namespace torchmend {

Tools tools_of_commands(const CheckInput& input, const Finding& finding);
Change apply_to_commands(const Case& problem, const Fix& fix);

inline FrontEnd build_commands() {
  return {tools_of_commands, apply_to_commands, preflight};
}

// Makes a later plan of one extension use the tools that repairs chose for an earlier one.
void follow_choices(Machine& machine, const ToolChoices& choices, Plan& plan);

}  // namespace torchmend
