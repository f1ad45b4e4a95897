// Finds the variables through which a function that nothing calls can still have an effect.
//
// A template's static variable is initialised at load if any function mentions it, used or not.
// Libraries register things that way. Cutting such a function would silently drop the registration.
#pragma once

#include "speed/narrow/outline.hpp"

namespace torchmend {

// The name of a template's static variable whose initialiser may run code; "" if there is none. The
// standard library and pybind11 register nothing this way, and are not searched.
std::string_view registering_variable(const Tokens& tokens, const Outline& outline);

}  // namespace torchmend
