// torch 1.11 removed this header. These stand in for it.
#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/Exceptions.h>
#include <torchmend/th.h>
#include <torchmend/thc.h>
