// torch has moved what this header held.
#pragma once

#include <torch/csrc/jit/runtime/custom_operator.h>
