// torch's factories hide ATen's, which take the same arguments and ignore requires_grad.
#include <torch/extension.h>

namespace torch {

Tensor unqualified() {
  return zeros({2}, requires_grad());
}

}  // namespace torch

namespace alias = torch;

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("ones", [] { return torch::ones({2}, torch::requires_grad()); });
  module.def("aten", [] { return at::ones({2}); });
  module.def("aliased", [] { return alias::full({2}, 3.0, alias::requires_grad()); });
  module.def("literal", [] { return torch::tensor({{1.0, 2.0}, {3.0, 4.0}}); });
  module.def("blob", [] {
    static float data[2];
    return torch::from_blob(data, {2});
  });
  module.def("zeros", &torch::unqualified);
}
