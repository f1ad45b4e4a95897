// A custom function's node is made by templates, and its methods are reached through a vtable.
#include <torch/extension.h>

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Cube : torch::autograd::Function<Cube> {
  static torch::Tensor forward(AutogradContext* context, const torch::Tensor& x, double scale) {
    context->save_for_backward({x});
    context->saved_data["scale"] = scale;
    return x.pow(3) * scale;
  }
  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const auto x = context->get_saved_variables()[0];
    return {gradients[0] * 3 * x.square() * context->saved_data["scale"].toDouble(), {}};
  }
};

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("cube", [](const torch::Tensor& x) { return Cube::apply(x, 2.0); });
}
