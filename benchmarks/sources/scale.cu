// A kernel and its binding in one file, so nvcc reads all of torch's headers.
#include <torch/extension.h>

template <typename Number>
__global__ void scale_kernel(const Number* in, Number* out, int64_t count, float factor) {
  const int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) out[i] = in[i] * factor;
}

torch::Tensor scale(const torch::Tensor& x, float factor) {
  TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "x must be a contiguous CUDA tensor");
  auto out = torch::empty_like(x);
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "scale", [&] {
    scale_kernel<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<scalar_t>(), out.data_ptr<scalar_t>(),
                                                   x.numel(), factor);
  });
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("scale", &scale);
}
