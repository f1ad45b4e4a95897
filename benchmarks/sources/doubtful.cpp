// Seen beforehand to need the full headers: it instantiates every member of a library's class.
#include <torch/extension.h>

template class c10::SmallVector<float, 4>;

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("twice", [](const torch::Tensor& x) { return x + x; });
}
