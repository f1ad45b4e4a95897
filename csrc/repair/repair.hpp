// Turns a diagnosed cause into a Remedy: an edited copy of the plan, and a description of the
// change. The repairs for a code are tried from the least invasive on. The RepairLoop decides
// whether the settings allow the remedy, and applies it.
#pragma once

#include <optional>
#include <string>

#include "model/plan.hpp"
#include "model/request.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct Case {
  const Request& request;
  Machine& machine;
  const Plan& plan;
  Finding& finding;                // a repair that cannot act adds notes and help here
  const Diagnostics& step_errors;  // every error of the same step, this one included

  Diagnostic& diagnostic() const { return finding.diagnostic; }
  const Step* step() const { return finding.step ? &plan.steps[*finding.step] : nullptr; }
};

struct Remedy {
  Plan plan;
  Repair repair;
  bool may_break = false;  // errors that appear afterwards may be its doing
};

// The safe remedy if there is one, else a risky one. Each repair returns nothing if the plan
// already has its change, so a cause that outlives its repair gets none.
std::optional<Remedy> find_remedy(const Case& problem);

Remedy remedy_for(const Case& problem, Plan plan, std::string description,
                  std::string permanent_fix, Grade grade = Grade::safe);

// Once one extension of a project has needed porting, the next is ported before it fails.
std::optional<Finding> reason_to_port_first(const Request& request);

// A shell command that puts `folder` first in a list such as LIBRARY_PATH.
std::string prepending(const std::string& variable, const std::string& folder);

}  // namespace torchmend
