// Overrides, cloning and printing are all reached without being named.
#include <torch/extension.h>

#include <sstream>

struct Net : torch::nn::Module {
  Net() : layer(register_module("layer", torch::nn::Linear(3, 2))) {}
  torch::Tensor forward(const torch::Tensor& x) { return torch::nn::functional::relu(layer(x)); }

  torch::nn::Linear layer;
};

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("step", [](const torch::Tensor& x) {
    Net net;
    torch::optim::SGD optimiser(net.parameters(), 0.1);
    net.forward(x).sum().backward();
    optimiser.step();
    std::ostringstream text;
    text << net;
    return text.str();
  });
}
