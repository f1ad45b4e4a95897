// A template for each floating type, with ATen's header alone.
#include "ATen/ATen.h"

template <typename Number>
__global__ void gate_kernel(const Number* x, const Number* gate, Number* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = Number(float(x[i]) / (1 + __expf(-float(gate[i]))));
}

at::Tensor gate_cuda(const at::Tensor& x, const at::Tensor& gate) {
  auto out = at::empty_like(x);
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "gate", [&] {
    gate_kernel<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<scalar_t>(), gate.data_ptr<scalar_t>(),
                                                  out.data_ptr<scalar_t>(), x.numel());
  });
  return out;
}
