#include <cuda_runtime.h>

#include <cstdint>

namespace {

constexpr int kThreads = 128;

__global__ void rowmax_kernel(const float* x, float* y, int64_t rows, int64_t columns) {
  const int64_t row = static_cast<int64_t>(blockIdx.x) * kThreads + threadIdx.x;
  if (row >= rows) return;
  float largest = x[row * columns];
  for (int64_t i = 1; i < columns; ++i) largest = fmaxf(largest, x[row * columns + i]);
  y[row] = largest;
}

}  // namespace

void launch_rowmax(const float* x, float* y, int64_t rows, int64_t columns, cudaStream_t stream) {
  rowmax_kernel<<<(rows + kThreads - 1) / kThreads, kThreads, 0, stream>>>(x, y, rows, columns);
}
