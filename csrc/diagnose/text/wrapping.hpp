// Joins the lines that a terminal cut at its right edge, often in the middle of a name. The width
// has to be inferred from the text. Breaks between words need no repair, because phrases are
// matched across them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace torchmend::logs {

// The column at which `text` was cut; 0 if it shows no sign of that.
std::size_t wrap_width(std::string_view text);

std::string unwrapped(std::string_view text, std::size_t width);

}  // namespace torchmend::logs
