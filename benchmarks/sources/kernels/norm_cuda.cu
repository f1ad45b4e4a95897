// An RMS norm, with CUB's reduction for a block beside torch's headers.
#include <torch/extension.h>

#include <ATen/AccumulateType.h>
#include <ATen/cuda/CUDAContext.h>
#include <cub/block/block_reduce.cuh>

constexpr int kThreads = 128;

template <typename Number>
__global__ void norm_kernel(const Number* x, Number* out, int width, float eps) {
  using Sum = at::acc_type<Number, true>;
  using Reduce = cub::BlockReduce<Sum, kThreads>;
  __shared__ typename Reduce::TempStorage space;
  __shared__ Sum scale;
  const int row = blockIdx.x * width;
  Sum sum = 0;
  for (int i = threadIdx.x; i < width; i += kThreads) sum += Sum(x[row + i]) * Sum(x[row + i]);
  sum = Reduce(space).Sum(sum);
  if (threadIdx.x == 0) scale = rsqrt(sum / width + eps);
  __syncthreads();
  for (int i = threadIdx.x; i < width; i += kThreads) out[row + i] = Sum(x[row + i]) * scale;
}

torch::Tensor norm_cuda(const torch::Tensor& x, double eps) {
  auto out = torch::empty_like(x);
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "norm", [&] {
    norm_kernel<<<x.size(0), kThreads, 0, at::cuda::getCurrentCUDAStream()>>>(
        x.data_ptr<scalar_t>(), out.data_ptr<scalar_t>(), x.size(1), eps);
  });
  return out;
}
