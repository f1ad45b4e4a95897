// torch has moved what this header held.
#include <torch/csrc/jit/ir/ir.h>
