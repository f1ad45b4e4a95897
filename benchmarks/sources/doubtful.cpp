// Seen beforehand to need the full headers: it instantiates every member of a library's class.
#include <torch/extension.h>

#include <vector>

template class std::vector<torch::Tensor>;

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("twice", [](const torch::Tensor& x) { return x + x; });
}
