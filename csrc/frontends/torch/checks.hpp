// Answers the questions that torch and its clients ask outside a build: whether a plan would work,
// where the tools are, and what an error that torch raised itself means. Only tiny probes are
// compiled, never the user's sources.
#pragma once

#include <string>

#include "model/report.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Repairs are only proposed. `choices` carries the tools that they chose from one plan to the next.
Report check_request(Request request, Machine& machine, ToolChoices& choices);

// For when ninja is not on PATH.
Report require_ninja(Machine& machine);
// For when CUDA_HOME is None and a path under it is needed after all. Sets `root` on success.
Report require_toolkit(Machine& machine, std::string& root);

Report explain_torch_error(const Request& request, Machine& machine, const std::string& log);

}  // namespace torchmend
