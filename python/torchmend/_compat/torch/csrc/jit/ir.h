// torch has moved what this header held.
#pragma once

#include <torch/csrc/jit/ir/ir.h>
