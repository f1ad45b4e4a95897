// Registration happens in initialisers, and schemas are inferred from C++ types.
#include <torch/extension.h>

namespace {

std::tuple<at::Tensor, int64_t> split(const at::Tensor& x, at::IntArrayRef sizes,
                                      const c10::optional<at::Tensor>& bias) {
  return {bias ? x.view(sizes) + *bias : x.view(sizes), x.numel()};
}

at::Tensor twice(const at::Tensor& x) {
  return x + x;
}

at::Tensor through_dispatcher(const at::Tensor& x) {
  static const auto handle =
      c10::Dispatcher::singleton().findSchemaOrThrow("traps::twice", "").typed<decltype(twice)>();
  return handle.call(x);
}

}  // namespace

TORCH_LIBRARY(traps, library) {
  library.def("split", &split);
  library.def("twice(Tensor x) -> Tensor");
  library.def("again", &through_dispatcher);
}

TORCH_LIBRARY_IMPL(traps, CPU, library) {
  library.impl("twice", TORCH_FN(twice));
}
