// Plans that are not cached: setuptools' steps, which write where it says, and dry runs.
#pragma once

#include "build/console.hpp"
#include "model/report.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// setuptools hands over one extension in several plans. This goes from each to the next.
struct Carryover {
  ToolChoices choices;
  // What only the linked file showed, and the compiles must mend. Set, it asks for a second round.
  std::optional<Diagnostic> lesson;
  bool may_ask_for_second_round = true;
};

Report build_in_place(Request request, Machine& machine, const Console& console,
                      Carryover& carryover);
Report check_only(Request request, Machine& machine, Carryover& carryover);

}  // namespace torchmend
