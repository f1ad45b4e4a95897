// Chooses a fix for a cause, whichever front end has met it. One table leads from a code to its
// choosers. A chooser looks at the machine and the work, and changes neither; at most it leaves a
// probe's answer or a private copy of a source in the cache.
#pragma once

#include <optional>
#include <string>

#include "model/request.hpp"
#include "repair/advice.hpp"
#include "repair/fix.hpp"

namespace torchmend {

// What a front end knows of the tools of its work. A chooser passes over what is left empty.
struct Tools {
  std::vector<CompilerUse> suspects;  // the compilers that the cause may be about
  std::optional<Toolkit> toolkit;
  std::string nvcc;                   // set if the work compiles CUDA code
  bool searches_for_toolkit = false;  // so it may have missed one that is sound
  bool lacks_architectures = false;   // it has no list, or one that it cannot read
  std::optional<Strings> include_folders;
  Strings libraries;  // as after -l
  int jobs = 0;
  std::string ptxas_variable;    // the one by which Triton's users choose a ptxas
  Strings refused_ptxas_majors;  // of CUDA, for which this Triton knows no version of PTX
  std::optional<CMakeEntries> cmake_entries;
};

struct Case {
  const Request& request;
  Machine& machine;
  const Plan& plan;  // it has no steps if torchmend does not see the work's commands
  const Tools& tools;
  const Finding& finding;
  const Diagnostics& step_errors;  // every error of the same step, this one included

  const Diagnostic& diagnostic() const { return finding.diagnostic; }
  const Step* step() const { return finding.step ? &plan.steps[*finding.step] : nullptr; }
  // The CUDA that the work is compiled against.
  std::optional<Version> cuda() const;
};

struct Choice {
  std::optional<Fix> fix;
  std::optional<Advice> advice;     // for when no fix is applied
  Strings notes;                    // what was looked at, and why it was turned down
  std::optional<Diagnostic> cause;  // set if the chooser has found a more exact one
  std::string proof;                // as in Finding
};

using Chooser = Choice (*)(const Case&);

// The least invasive first.
std::vector<Chooser> choosers_for(Code code);

// What a front end makes of a fix. It is empty if the work has the fix already, or cannot take it.
struct Change {
  std::optional<Plan> plan;
  std::string description;    // for the notice: "compiled with gcc 12.2"
  std::string permanent_fix;  // without a plan, how the user can apply the fix
  bool is_patchable = false;  // as in Repair
};

// Once one extension of a project has needed porting, the next is ported before it fails.
std::optional<Finding> reason_to_port_first(const Request& request);

}  // namespace torchmend
