#include <cuda_bf16.h>
#include <torch/extension.h>

using bf16 = __nv_bfloat16;

void decay_launch(const bf16* in, bf16* out, int steps);

torch::Tensor forward(torch::Tensor& x) {
  auto out = torch::empty_like(x);
  decay_launch(static_cast<bf16*>(x.data_ptr()), static_cast<bf16*>(out.data_ptr()), x.sizes()[0]);
  return out;
}

TORCH_LIBRARY(decay, library) {
  library.def("forward", forward);
}
