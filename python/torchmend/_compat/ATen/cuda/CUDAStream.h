// torch has moved what this header held.
#include <c10/cuda/CUDAStream.h>
