// Macros before the include change the headers, and names may exist only once they are pasted.
#define STRIP_ERROR_MESSAGES
#include <torch/extension.h>

#define CALL(first, second, x) torch::first##second(x)
#define ONES CALL(ones, _like, x)

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("pasted", [](const torch::Tensor& x) { return CALL(log, 1p, ONES); });
  module.def("by_schema",
             [](const torch::Tensor& x) { return at::_ops::add_Tensor::call(x, x, 2); });
  module.def("checked", [](const torch::Tensor& x) {
    TORCH_CHECK(x.dim() == 1, "one dimension, and not ", x.sizes());
    return AT_DISPATCH_ALL_TYPES(x.scalar_type(), "checked", [&] { return sizeof(scalar_t); });
  });
#ifdef TORCH_MODULE
  module.attr("sees_macros_of_unused_headers") = __LINE__;
#endif
}
