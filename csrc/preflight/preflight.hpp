// Checks a plan before it runs. A check reports an error only if it has proven one, mostly by
// running the tool itself on a tiny probe. A mere suspicion is a warning, because errors lead to
// repairs, and a build that would have worked must not be changed.
#pragma once

#include "model/plan.hpp"
#include "model/request.hpp"
#include "preflight/compiler_choice.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct CheckInput {
  const Request& request;
  Machine& machine;
  const Plan& plan;
  // Before a real build, deep probes would only repeat what the build is about to show.
  Depth depth = Depth::preprocess;

  // The error that torch raised at `check`, unless a repair has answered it; "" otherwise.
  std::string open_refusal(TorchCheck check) const;
};

// Runs all the checks below. The root cause comes first.
Findings preflight(const CheckInput& input);

void check_inputs(const CheckInput& input, Findings& findings);
void check_include_path(const CheckInput& input, Findings& findings);
void check_resources(const CheckInput& input, Findings& findings);
void check_toolkit(const CheckInput& input, Findings& findings);
void check_host_tools(const CheckInput& input, Findings& findings);
void check_architectures(const CheckInput& input, Findings& findings);
void check_flags(const CheckInput& input, Findings& findings);
void check_libraries(const CheckInput& input, Findings& findings);
// Only if the others have found no error.
void check_by_trial(const CheckInput& input, Findings& findings);

// Why a build that needs a toolkit has none.
Diagnostic missing_toolkit(const TorchInstall& torch);

// The first cause in a failed probe's output, if it has one of `codes`.
std::optional<Finding> proven_by(const Exit& probe, std::size_t step,
                                 const std::vector<Code>& codes);

// True if the option holds a path that nvcc would mangle: it pastes paths into shell commands, and
// splits lists of folders at commas.
bool trips_nvcc(System& system, const Option& option);
// Has the step's own tool judge its flags, without compiling anything.
Exit try_flags(Machine& machine, const Step& step);
// 17 for "c++17" and "gnu++1z"; 0 if it is no C++ standard.
int standard_year(std::string_view standard);

}  // namespace torchmend
