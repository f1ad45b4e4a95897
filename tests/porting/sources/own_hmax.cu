// A project's own __hmax keeps its meaning, and other types keep CUDA's.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>

#include "expect.h"

// Unlike CUDA's, it gives a NaN that comes second.
__host__ __device__ __half __hmax(const __half a, const __half b) {
  return __half2float(a) > __half2float(b) ? a : b;
}

extern "C" const char* check() {
  EXPECT(std::isnan(__half2float(__hmax(__float2half(1), __float2half(NAN)))));
  EXPECT(__bfloat162float(__hmax(__float2bfloat16(1), __float2bfloat16(NAN))) == 1);
  return false_claims.c_str();
}
