// Applies fixes to CMake's configure step. The plan's only step is the cmake command, and the
// request's directory is the build folder. A fix becomes -D options, which CMake keeps in its
// cache, so it holds for every later `cmake --build`.
#pragma once

#include "engine/repair_loop.hpp"

namespace torchmend {

FrontEnd cmake_definitions();

}  // namespace torchmend
