// Runs a step's own command, with its flags and in its folder, on another input. That tells a
// fault of the tools or flags from one in the step's source. Outputs go to a scratch folder.
#pragma once

#include <optional>
#include <string>

#include "model/diagnostic.hpp"
#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Compiles `text` in place of the step's source, or for a link step compiles and links it. A run
// that leaves no output has failed, whatever its status was.
Exit try_step_on(Machine& machine, const Plan& plan, const Step& step, const std::string& text);

// Whether the step's own source still gets `error`. A trial has one target and may miss an error
// by itself, so a change is the cure only if the unchanged step does get it.
bool gets_error(Machine& machine, const Plan& plan, const Step& step, const Diagnostic& error);

// The assembly of the step's source when it is read as C. Nothing if that fails, or if the source
// has a mistake that C compilers let pass and that gives wrong values.
std::optional<std::string> compile_as_strict_c(Machine& machine, const Plan& plan,
                                               const Step& step);

enum class Text { kept, dropped };

// Preprocesses the step's source. A text that is kept is in the output, with its #include lines, up
// to where the preprocessor gave up if it did.
Exit preprocess(Machine& machine, const Plan& plan, const Step& step, Text text);

}  // namespace torchmend
