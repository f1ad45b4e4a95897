// What the CUDA runtime, CUB and Thrust have removed.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_surface_types.h>
#include <cuda_texture_types.h>
#include <surface_functions.h>
#include <texture_fetch_functions.h>
#include <thrust/functional.h>
#include <thrust/optional.h>

#include <cfloat>
#include <cmath>
#include <cub/block/block_reduce.cuh>
#include <cub/iterator/constant_input_iterator.cuh>
#include <cub/iterator/counting_input_iterator.cuh>
#include <cub/iterator/discard_output_iterator.cuh>
#include <cub/iterator/transform_input_iterator.cuh>
#include <device_functions.hpp>
#include <math_functions.hpp>

#include "expect.h"

// The usual mistake: this is true in the pass for the host as well.
#if __CUDA_ARCH__ < 600
__device__ double atomicAdd(double* address, double value) {
  return *address += value;
}
#endif

struct Halve : public thrust::unary_function<int, float> {
  __host__ __device__ float operator()(int number) const { return number / 2.0F; }
};

struct Spread : thrust::binary_function<int, int, int> {
  __host__ __device__ int operator()(int a, int b) const { return b - a; }
};

struct Clock {
  int clockRate = 5;
};

static int overload(cub::Int2Type<1>) {
  return 1;
}
static int overload(cub::Int2Type<2>) {
  return 2;
}

extern "C" const char* check() {
  EXPECT(cub::Sum()(2, 3) == 5 && cub::Difference()(2, 3) == -1 && cub::Division()(6, 3) == 2);
  EXPECT(cub::Max()(2, 3) == 3 && cub::Min()(2, 3) == 2 && CUB_MAX(2, 3) == 3 &&
         CUB_MIN(2, 3) == 2);
  EXPECT(cub::Equality()(2, 2) && cub::Inequality()(2, 3));
  EXPECT(overload(cub::Int2Type<2>()) == 2 &&
         overload(cub::Int2Type<1>()) == cub::Int2Type<1>::VALUE);
  EXPECT(sizeof(cub::If<false, int, char>::Type) == 1 && cub::Equals<int, int>::VALUE);
  EXPECT(sizeof(cub::If<cub::Equals<int, int>::VALUE, char, int>::Type) == 1);
  EXPECT(cub::FpLimits<float>::Max() == FLT_MAX && cub::FpLimits<double>::Lowest() == -DBL_MAX);
  EXPECT(cub::DivideAndRoundUp(7, 2) == 4 && CUB_QUOTIENT_CEILING(7, 2) == 4);
  EXPECT(CUB_ROUND_UP_NEAREST(7, 4) == 8);

  const int numbers[] = {1, 3};
  const cub::TransformInputIterator<float, Halve, const int*> halves(numbers, Halve());
  EXPECT(halves[1] == 1.5F && Spread()(2, 7) == 5);
  EXPECT(cub::CountingInputIterator<int>(4)[3] == 7 && cub::ConstantInputIterator<int>(4)[3] == 4);
  cub::DiscardOutputIterator<> nowhere;
  nowhere[2] = 9;
  EXPECT((nowhere + 2) - nowhere == 2);
  const thrust::nullopt_t none = thrust::nullopt;
  EXPECT(!thrust::optional<int>(none) && *thrust::make_optional(3) == 3);
  EXPECT(thrust::identity<int>()(2.75) == 2 && thrust::identity<>()(2.75) == 2.75);
  EXPECT(std::isnan(cub::Max()(NAN, 1.0F)) && std::isnan(CUB_MIN(NAN, 1.0F)) &&
         cub::Min()(1.0F, NAN) == 1);
  EXPECT(__half2float(cub::FpLimits<__half>::Max()) == 65504 &&
         __bfloat162float(cub::FpLimits<__nv_bfloat16>::Lowest()) < -3.38e38F);
  EXPECT(cub::DivideAndRoundUp(-7, 2) == -2 && CUB_QUOTIENT_CEILING(-7, 2) == -3);

  EXPECT(cudaThreadSynchronize() == cudaDeviceSynchronize());
  const Clock own;
  EXPECT(own.clockRate == 5);
  return false_claims.c_str();
}

__global__ void reduce(int* results, double* sum) {
  __shared__ cub::BlockReduce<int, 64>::TempStorage storage;
  const int largest = cub::BlockReduce<int, 64>(storage).Reduce(int(threadIdx.x), cub::Max());
  cub::CTA_SYNC();
  cub::WARP_SYNC(~0U);
  atomicAdd(sum, 0.5);
  const int lane = cub::LaneId();
  const int votes[] = {cub::WARP_ANY(lane == 3, ~0U), cub::WARP_ALL(lane == 3, ~0U),
                       int(cub::WARP_BALLOT(lane == 3, ~0U))};
  static_assert(std::is_same_v<decltype(cub::WARP_BALLOT(1, ~0U)), int>);
  if (threadIdx.x == 0) results[0] = largest;
  if (threadIdx.x != 34) return;
  results[1] = lane == 2 && cub::WarpId() < 64 && votes[0] == 1 && votes[1] == 0 && votes[2] == 8;
  results[2] = cub::LaneMaskLt() == 3 && cub::LaneMaskLe() == 7 && cub::LaneMaskGt() == ~7U &&
               cub::LaneMaskGe() == ~3U;
}

static int attribute(cudaDeviceAttr which) {
  int value = -1;
  cudaDeviceGetAttribute(&value, which, 0);
  return value;
}

extern "C" const char* check_on_gpu() {
  int* results = nullptr;
  double* sum = nullptr;
  cudaMalloc(&results, 3 * sizeof(int));
  cudaMalloc(&sum, sizeof(double));
  cudaMemset(sum, 0, sizeof(double));
  reduce<<<1, 64>>>(results, sum);
  int seen[3] = {};
  double total = 0;
  cudaMemcpy(seen, results, sizeof seen, cudaMemcpyDeviceToHost);
  cudaMemcpy(&total, sum, sizeof total, cudaMemcpyDeviceToHost);
  EXPECT(seen[0] == 63 && seen[1] == 1 && seen[2] == 1 && total == 32);

  cudaDeviceProp devices[1];
  cudaGetDeviceProperties(devices, 0);
  const cudaDeviceProp* first = devices;
  EXPECT(devices[0].clockRate == attribute(cudaDevAttrClockRate) && first->clockRate > 0);
  EXPECT(first->memoryClockRate == attribute(cudaDevAttrMemoryClockRate));
  EXPECT(first->computeMode == attribute(cudaDevAttrComputeMode) && first->deviceOverlap == 1);
  EXPECT(first->kernelExecTimeoutEnabled == attribute(cudaDevAttrKernelExecTimeout));
  EXPECT(first->maxTexture1DLinear == attribute(cudaDevAttrMaxTexture1DLinearWidth));
  EXPECT(first->singleToDoublePrecisionPerfRatio >= 2);

  size_t limit = 0;
  cudaFuncCache preference = cudaFuncCachePreferNone;
  cudaThreadSetLimit(cudaLimitStackSize, 4096);
  cudaThreadGetLimit(&limit, cudaLimitStackSize);
  cudaThreadSetCacheConfig(cudaFuncCachePreferL1);
  cudaThreadGetCacheConfig(&preference);
  EXPECT(limit == 4096 && preference == cudaFuncCachePreferL1);
  EXPECT(cudaThreadExit() == cudaSuccess && cudaFree(sum) != cudaSuccess);
  return false_claims.c_str();
}
