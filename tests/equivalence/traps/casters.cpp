// Without its caster each of these still compiles, and fails only when it is called.
#include <torch/extension.h>

#include <map>

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("device", [](const torch::Tensor& x) { return x.device(); });
  module.def("sizes", [](const torch::Tensor& x) { return x.sizes(); });
  module.def("item", [](const torch::Tensor& x) { return x.item(); });
  module.def("storage", [](const torch::Tensor& x) { return x.storage(); });
  module.def("format", [](const torch::Tensor& x) { return x.suggest_memory_format(); });
  module.def("symbolic", [](const torch::Tensor& x) { return x.sym_numel(); });
  module.def("pair", [](const torch::Tensor& x) { return x.max(0); });
  module.def("list", [](const torch::Tensor& x) { return x.unbind(); });
  module.def("seed", [](const at::Generator& generator) { return generator.current_seed(); });
  module.def("optional", [](const c10::optional<torch::Tensor>& x) { return x.has_value(); });
  module.def("map", [](const std::map<std::string, torch::Tensor>& all) { return all.size(); });
  module.def("complex", [](c10::complex<double> z) { return z * z; });
}
