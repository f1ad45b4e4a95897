// torch has moved what this header held.
#include <torch/csrc/jit/runtime/custom_operator.h>
