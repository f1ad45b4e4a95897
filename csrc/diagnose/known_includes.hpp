// Maps well-known names to the standard, Thrust or torch header that declares them. Old code often
// relied on one header including another, and stops compiling when a newer release no longer does.
#pragma once

#include <string_view>

namespace torchmend {

// The standard or Thrust header that declares `identifier`, with or without "std::":
// "cstdint" for uint32_t, "thrust/device_ptr.h" for thrust::device_ptr; "" if it is not known.
std::string_view header_declaring(std::string_view identifier);

// True if including that header makes `identifier` usable exactly as it is spelled. A bare
// `vector` also needs its "std::".
bool include_suffices_for(std::string_view identifier);

// True for a header of a library that projects commonly keep as a git submodule.
bool is_often_a_submodule(std::string_view header);

}  // namespace torchmend
