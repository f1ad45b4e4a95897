#include <cuda_runtime.h>

#include <cstdint>

namespace {

constexpr int kThreads = 256;

__global__ void softclip_kernel(const float* x, float* y, int64_t size) {
  const int64_t i = static_cast<int64_t>(blockIdx.x) * kThreads + threadIdx.x;
  if (i < size) y[i] = x[i] / (1 + fabsf(x[i]));
}

}  // namespace

void launch_softclip(const float* x, float* y, int64_t size, cudaStream_t stream) {
  softclip_kernel<<<(size + kThreads - 1) / kThreads, kThreads, 0, stream>>>(x, y, size);
}
