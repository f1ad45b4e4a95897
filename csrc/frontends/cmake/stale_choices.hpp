// CMake keeps the tools that it found even when the configure step fails, and then ignores the
// variables that would choose better ones. This takes such choices out of a build folder again.
#pragma once

#include <string>

#include "sys/system.hpp"

namespace torchmend {

// Removes the entries that hold the choice of a tool, and all results of searches that failed.
// A choice that `earlier_cache` holds is put back, unless `keeps` turns it down.
void forget_choices(System& system, const std::string& build_folder,
                    const std::string& earlier_cache,
                    const std::function<bool(const std::string& name)>& keeps);

// Whether the entry describes the CUDA toolkit.
bool is_toolkit_entry(std::string_view name);

}  // namespace torchmend
