// Kernels on pairs of bf16, with torch's own operators between them.
#include <torch/extension.h>

#include <ATen/cuda/CUDAContext.h>
#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <vector>

namespace {

constexpr int kThreads = 256;

__device__ inline __nv_bfloat162 load_pair(const at::BFloat16* from) {
  return *reinterpret_cast<const __nv_bfloat162*>(from);
}

__device__ inline void store_pair(at::BFloat16* to, __nv_bfloat162 value) {
  *reinterpret_cast<__nv_bfloat162*>(to) = value;
}

__global__ void mix_kernel(const at::BFloat16* __restrict__ x, const at::BFloat16* __restrict__ mix,
                           at::BFloat16* __restrict__ out, int64_t count, int64_t width) {
  const int64_t i = 2 * (static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x);
  if (i >= count) return;
  const auto now = load_pair(x + i);
  const auto last = i < width ? __floats2bfloat162_rn(0, 0) : load_pair(x + i - width);
  store_pair(out + i, __hfma2(__hsub2(last, now), load_pair(mix + i % width), now));
}

__global__ void squared_relu_kernel(at::BFloat16* x, int64_t count) {
  const int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float value = fmaxf(static_cast<float>(x[i]), 0);
  x[i] = static_cast<at::BFloat16>(value * value);
}

__global__ void column_sum_kernel(const at::BFloat16* x, float* sums, int64_t count,
                                  int64_t width) {
  const int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(sums + i % width, static_cast<float>(x[i]));
}

int blocks_for(int64_t count) {
  return static_cast<int>((count + kThreads - 1) / kThreads);
}

}  // namespace

std::vector<torch::Tensor> channel_mix_cuda(torch::Tensor x, torch::Tensor mix,
                                            torch::Tensor weight) {
  auto stream = at::cuda::getCurrentCUDAStream();
  auto mixed = torch::empty_like(x);
  mix_kernel<<<blocks_for(x.numel() / 2), kThreads, 0, stream>>>(
      x.data_ptr<at::BFloat16>(), mix.data_ptr<at::BFloat16>(), mixed.data_ptr<at::BFloat16>(),
      x.numel(), x.size(-1));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  auto hidden = at::matmul(mixed.view({-1, x.size(-1)}), weight.transpose(0, 1)).contiguous();
  squared_relu_kernel<<<blocks_for(hidden.numel()), kThreads, 0, stream>>>(
      hidden.data_ptr<at::BFloat16>(), hidden.numel());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return {hidden, mixed};
}

torch::Tensor bias_gradient_cuda(torch::Tensor gradient) {
  auto sums = torch::zeros({gradient.size(-1)}, gradient.options().dtype(torch::kFloat32));
  column_sum_kernel<<<blocks_for(gradient.numel()), kThreads, 0,
                      at::cuda::getCurrentCUDAStream()>>>(
      gradient.data_ptr<at::BFloat16>(), sums.data_ptr<float>(), gradient.numel(), sums.numel());
  return sums.to(torch::kBFloat16);
}
