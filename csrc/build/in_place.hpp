// Plans that are not cached: setuptools' steps, which write where it says, and dry runs.
#pragma once

#include "build/console.hpp"
#include "model/report.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// `choices` carries what repairs picked from one plan of an extension to the next.
Report build_in_place(Request request, Machine& machine, const Console& console,
                      ToolChoices& choices);
Report check_only(Request request, Machine& machine, ToolChoices& choices);

}  // namespace torchmend
