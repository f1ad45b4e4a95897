#include <torch/extension.h>

at::Tensor gate_cuda(const at::Tensor& x, const at::Tensor& gate);

TORCH_LIBRARY(gate, library) {
  library.def("forward(Tensor x, Tensor gate) -> Tensor");
  library.impl("forward", torch::kCUDA, TORCH_FN(gate_cuda));
}
