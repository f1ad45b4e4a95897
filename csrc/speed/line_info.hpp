// Keeps a user's folders out of the device code that `nvcc -lineinfo` makes for a shared cache.
//
// nvcc has no -ffile-prefix-map of its own. It writes the sources' paths into the PTX and into the
// fat binary's header, so the launcher applies the host compiler's maps there, between its passes.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

using PrefixMaps = std::vector<std::pair<std::string, std::string>>;  // the last that fits wins

// None if the step needs none, or if its device code has paths in other places too.
PrefixMaps maps_for_line_info(Machine& machine, const Plan& plan, const Step& step);

// These take one line of `nvcc --dryrun`, and leave a pass alone that writes no path.
std::string with_mapped_ident(const std::string& line, const PrefixMaps& maps);
void map_paths_in_output(System& system, const std::string& line, const PrefixMaps& maps);

}  // namespace torchmend
