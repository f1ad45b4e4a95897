// Refines the diagnostics of a live build by reading the files involved, such as torch's libraries
// and a dependency's headers. Pasted logs never pass through here, because they may come from
// another machine.
#pragma once

#include <optional>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

void inspect(Machine& machine, const Plan& plan, std::optional<std::size_t> step,
             Diagnostic& diagnostic);

// Names the version and folder of the CUTLASS, CUB or Thrust that the step used.
void inspect_dependency(Machine& machine, const Plan& plan, const Step& step,
                        Diagnostic& diagnostic);
// Looks the symbol up in torch's libraries. `was_just_built` rules out another torch as the cause.
void inspect_symbol(Machine& machine, bool was_just_built, Diagnostic& diagnostic);
// True if the symbol is in one of torch's namespaces.
bool is_torch_symbol(std::string_view symbol);

// True if the error lies with the tools or their headers, and not in the user's files.
bool is_tools_own_trouble(Machine& machine, const Diagnostic& diagnostic);

}  // namespace torchmend
