// Repairs for CMake's configure step. The plan's only step is the cmake command, and the request's
// directory is the build folder. A repair adds -D options, which CMake keeps in its cache, so the
// repair holds for every later `cmake --build`.
#pragma once

#include "repair/repair.hpp"

namespace torchmend {

std::optional<Remedy> find_cmake_remedy(const Case& problem);

}  // namespace torchmend
