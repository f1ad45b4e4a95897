#include <torch/extension.h>

// With no space, it only says how much it needs.
size_t prefix_sum_launch(void* space, size_t bytes, const float* in, float* out, int count);

static torch::Tensor forward(const torch::Tensor& x) {
  auto out = torch::empty({x.numel()}, x.options());
  const auto bytes = prefix_sum_launch(nullptr, 0, nullptr, nullptr, x.numel());
  auto space = torch::empty({static_cast<int64_t>(bytes)}, x.options().dtype(torch::kByte));
  prefix_sum_launch(space.data_ptr(), bytes, x.data_ptr<float>(), out.data_ptr<float>(), x.numel());
  return out;
}

TORCH_LIBRARY(prefix_sum, library) {
  library.def("forward", &forward);
}
