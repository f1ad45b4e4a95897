// Cross entropy, with one warp for each row, through torch's accessors and atomics.
#include <torch/types.h>

#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <ATen/cuda/Atomic.cuh>

using Rows = torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits>;

__global__ void loss_kernel(Rows logits, const int64_t* targets, float* total) {
  float sum = 0;
  for (int i = threadIdx.x; i < logits.size(1); i += warpSize) sum += expf(logits[blockIdx.x][i]);
#pragma unroll
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (threadIdx.x == 0) gpuAtomicAdd(total, logf(sum) - logits[blockIdx.x][targets[blockIdx.x]]);
}

torch::Tensor loss_cuda(const torch::Tensor& logits, const torch::Tensor& targets) {
  auto total = torch::zeros({}, logits.options());
  loss_kernel<<<logits.size(0), 32, 0, c10::cuda::getCurrentCUDAStream()>>>(
      logits.packed_accessor32<float, 2, torch::RestrictPtrTraits>(), targets.data_ptr<int64_t>(),
      total.data_ptr<float>());
  C10_CUDA_CHECK(cudaGetLastError());
  return total / static_cast<double>(logits.size(0));
}
