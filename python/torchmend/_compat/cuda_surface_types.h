// CUDA removed this header. The runtime's own header has what is left of it.
#include <cuda_runtime.h>
