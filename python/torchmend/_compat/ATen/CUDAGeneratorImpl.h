// torch has moved what this header held.
#include <ATen/cuda/CUDAGeneratorImpl.h>
