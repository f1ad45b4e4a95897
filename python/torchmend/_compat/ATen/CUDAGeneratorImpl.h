// torch has moved what this header held.
#pragma once

#include <ATen/cuda/CUDAGeneratorImpl.h>
