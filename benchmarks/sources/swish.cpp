// An ordinary small extension.
#include <torch/extension.h>

#include <vector>

torch::Tensor swish(const torch::Tensor& x, double beta) {
  TORCH_CHECK(x.is_floating_point(), "x must be a float tensor");
  return x * torch::sigmoid(x * beta);
}

std::vector<torch::Tensor> extremes(const torch::Tensor& x, int64_t dim) {
  return {x.amin(dim), x.amax(dim)};
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("swish", &swish, py::arg("x"), py::arg("beta") = 1.0);
  module.def("extremes", &extremes);
}
