#include <torch/extension.h>

torch::Tensor norm_cuda(const torch::Tensor& x, double eps);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("forward", &norm_cuda, py::arg("x"), py::arg("eps") = 1e-5);
}
