// Recognises what pip, Docker, torchrun, Slurm and the like put before each line of a tool's
// output. A tool's own "[1/2]" or "cc1:" looks much the same, and is left in place.
#pragma once

#include <cstddef>
#include <string_view>

namespace torchmend::logs {

// The size of the indent, quote marks, ranks, timestamps and the like that `line` starts with.
std::size_t prefix_size(std::string_view line);

}  // namespace torchmend::logs
