// Another one, which registers an operator.
#include <torch/extension.h>

torch::Tensor clamp_unit(const torch::Tensor& x) {
  auto result = torch::empty_like(x);
  result.copy_(x);
  return result.clamp_(0, 1);
}

TORCH_LIBRARY(benchmark, library) {
  library.def("clamp_unit", &clamp_unit);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("clamp_unit", &clamp_unit);
}
