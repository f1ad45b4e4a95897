// Fails only once its narrowed text has been compiled: it calls into a class that it never names.
#include <torch/extension.h>

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("inputs", [](const torch::Tensor& x) { return x.grad_fn()->num_outputs(); });
}
