#pragma once

#include <cstddef>
#include <string_view>

namespace torchmend::logs {

// The size of the indent, quote marks, ranks, timestamps and the like that `line` starts with.
std::size_t prefix_size(std::string_view line);

}  // namespace torchmend::logs
