// A private copy renames the project's __hmax and __hmin, and all their calls. These hand a call to
// CUDA's where the project has none for the type or target; as templates, they yield to its own.
// It includes nothing, so macros that a source sets before <cuda_fp16.h> still take effect.
#pragma once

#define TORCHMEND_FORWARD(function, Type)                                 \
  struct Type;                                                            \
  template <typename Half = Type>                                         \
  __host__ __device__ Half own_##function(const Type& a, const Type& b) { \
    return __##function(static_cast<const Half&>(a), b);                  \
  }

TORCHMEND_FORWARD(hmax, __half)
TORCHMEND_FORWARD(hmin, __half)
TORCHMEND_FORWARD(hmax, __nv_bfloat16)
TORCHMEND_FORWARD(hmin, __nv_bfloat16)

#undef TORCHMEND_FORWARD
