#include <torch/extension.h>

torch::Tensor gemm_cuda(const torch::Tensor& a, const torch::Tensor& b);

static torch::Tensor forward(const torch::Tensor& a, const torch::Tensor& b) {
  TORCH_CHECK(a.dim() == 2 && b.dim() == 2 && a.size(1) == b.size(0), "the shapes do not fit");
  return gemm_cuda(a.contiguous(), b.contiguous());
}

TORCH_LIBRARY(gemm, library) {
  library.def("forward", &forward);
}
