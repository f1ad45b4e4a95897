// Finds the folders in which a compile looks for headers, in order.
//
// Flags, response files, variables, nvcc.profile and wrapper scripts can all add folders, so the
// compiler itself is asked: it lists them under `-E -v`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct SearchPath {
  Strings folders;  // in the order of the search; a relative one starts at the plan's directory
  Strings ignored;  // missing or repeated when the compiler was asked, so their place is unknown
  Strings tools;    // programs, spec files and configuration files that the driver uses
};

// Nothing if the compiler does not say.
std::optional<SearchPath> ask_search_path(Machine& machine, const Plan& plan, const Step& step);
// Reads the folders from the flags and variables alone, and starts no process. Their order is not
// known, so all go into `ignored`.
SearchPath search_path_in_flags(Machine& machine, const Plan& plan, const Step& step);
// The folders that the step's host compiler searches when nobody adds any.
Strings builtin_include_folders(Machine& machine, const Step& step);

// The step, less its inputs and outputs.
Step without_files(Step step);
// The words of its command, less any compiler cache in front too.
Strings command_without_files(Step step);

// Whether the option is one of the step's inputs, or the private copy that stands for its source.
bool names_input(const Step& step, const Option& option);

}  // namespace torchmend
