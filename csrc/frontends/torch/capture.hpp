// From torch's commands to a plan.
#pragma once

#include "model/plan.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Throws Unrecognised. Adds a refusal to the request if torch's quoting has mangled a path.
Plan capture(Request& request, Machine& machine);

// Makes a later plan of one extension use the tools that repairs chose for an earlier one.
void follow_choices(Machine& machine, const ToolChoices& choices, Plan& plan);

}  // namespace torchmend
