// Works out the manifest of a step that has just run.
#pragma once

#include "cache/manifest.hpp"
#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// `read` is what the tool's dependency file lists. Headers of torch, Python and the standard
// library are left to those packages' identities: torch's alone are over 5,000.
Records compile_inputs(Machine& machine, const Plan& plan, const Step& step, const Strings& read);
Records link_inputs(Machine& machine, const Plan& plan, const Step& step, const Strings& read);

}  // namespace torchmend
