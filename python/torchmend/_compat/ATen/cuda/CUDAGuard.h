// torch has moved what this header held.
#include <c10/cuda/CUDAGuard.h>
