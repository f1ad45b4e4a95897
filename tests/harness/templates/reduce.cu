// Uses templates from kernels and from host code. harness/random_mistakes.py explains the marks.
// clang-format off
#include <algorithm>

struct Opaque {};
Opaque opaque;

#include <vector>

template <typename Element>
__global__ void sum_kernel(const Element* values, Element* sum, int count) {
  __shared__ Element partial[32];
  partial[threadIdx.x] = threadIdx.x < count ? values[threadIdx.x] : Element(0);
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int lane = 0; lane < 32; ++lane) atomicAdd(sum, partial[lane]);
  }
}

float launch(const float* values, float* sum, int count) {
  std::vector</*T*/float> host(/*V*/count);
  std::fill(host.begin(), host.end(), /*V*/0);
  const int threads = std::min</*T*/int>(/*V*/count, 32);
  sum_kernel</*T*/float><<<1, threads>>>(/*V*/values, sum, count);
  std::sort(host.begin(), host.end());
  return *std::find(host.begin(), host.end(), /*V*/count);
}
