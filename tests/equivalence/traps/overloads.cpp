// In each case a worse candidate would do, were the better one missing.
#include <torch/extension.h>

#include <sstream>
#include <type_traits>
#include <unordered_set>

template <typename Any>
int sigmoid(const Any&) {
  return 0;
}

template <typename T, typename = void>
struct HasMethod : std::false_type {};
template <typename T>
struct HasMethod<T, std::void_t<decltype(std::declval<T>().erfinv())>> : std::true_type {};

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("by_argument", [](const torch::Tensor& x) { return sigmoid(x); });
  module.def("by_int", [](const torch::Tensor& x) { return at::var(x, 0) + x.std(0); });
  module.def("detected", [] { return HasMethod<torch::Tensor>::value; });
  module.def("halves", [](float x) { return static_cast<float>(at::Half(x) * at::Half(x) + 1); });
  module.def("sliced", [](const torch::Tensor& x) {
    using namespace torch::indexing;
    return (1 - x.index({Slice(1, None), Ellipsis}) > 0) & ~x.to(torch::kBool);
  });
  module.def("printed", [](const torch::Tensor& x) {
    std::ostringstream text;
    text << x << x.scalar_type() << x.device() << x.options() << x.item() << x.strides();
    return text.str();
  });
  module.def("hashed", [](const torch::Tensor& x) {
    return std::unordered_set<decltype(x.device())>{x.device()}.size();
  });
}
