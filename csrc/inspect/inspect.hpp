// Refines the diagnostics of a live build by reading the files involved, such as torch's libraries
// and a dependency's headers. Pasted logs never pass through here, because they may come from
// another machine.
#pragma once

#include <optional>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// The errors in what a failed step printed, the cause first. A failure to load has no step.
Diagnostics errors_of(Machine& machine, const Plan& plan, std::optional<std::size_t> step,
                      std::string_view output, const ObjectFiles& objects = {});

// Blames the extension's name if it is no identifier, and the compiler's `output` involves it.
void inspect_name(Machine& machine, const Plan& plan, const Step& step, std::string_view output,
                  Diagnostic& error);
// Makes a flag-missing of a source error that only comes from how the step reads the source.
void inspect_strictness(Machine& machine, const Plan& plan, const Step& step, bool is_first,
                        Diagnostic& error);
// Names the instruction set that each intrinsic needs, and the -march that lacks it. The help has
// the flags for all of them.
void inspect_instruction_sets(Machine& machine, const Step& step, Diagnostics& errors);
// Names the module that the objects define in place of the wanted one.
void inspect_module_name(Machine& machine, const ObjectFiles& objects, Diagnostic& error);
// Names the version and folder of the CUTLASS, CUB or Thrust that the step used.
void inspect_dependency(Machine& machine, const Plan& plan, const Step& step,
                        Diagnostic& diagnostic);
// Looks an undefined symbol up in torch's libraries, and leaves other diagnostics alone.
// `was_just_built` rules out another torch as the cause. `objects` are the build's, if known.
void inspect_symbol(Machine& machine, bool was_just_built, Diagnostic& diagnostic,
                    const ObjectFiles& objects = {});
// The library of torch's or CUDA's that defines the symbol, as after -l; "" if none does.
std::string library_for_symbol(Machine& machine, const std::string& symbol);
// True if the symbol is in one of torch's namespaces.
bool is_torch_symbol(std::string_view symbol);

}  // namespace torchmend
