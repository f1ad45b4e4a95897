// torch has moved what this header held.
#include <ATen/core/Tensor.h>
