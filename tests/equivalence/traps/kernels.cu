// Device code picks among torch's overloads for half and complex numbers too.
#include <torch/extension.h>

template <typename Number>
__global__ void mix(torch::PackedTensorAccessor32<Number, 1, torch::RestrictPtrTraits> x) {
  const auto i = threadIdx.x;
  x[i] = x[i] * x[i] + Number(1) / std::numeric_limits<Number>::max();
}

__global__ void turn(c10::complex<float>* z) {
  z[threadIdx.x] = std::exp(z[threadIdx.x]) * 2.0F;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("mix", [](const torch::Tensor& x) {
    AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "mix", [&] {
      mix<scalar_t><<<1, 32>>>(x.packed_accessor32<scalar_t, 1, torch::RestrictPtrTraits>());
    });
  });
  module.def("turn",
             [](const torch::Tensor& z) { turn<<<1, 32>>>(z.data_ptr<c10::complex<float>>()); });
}
