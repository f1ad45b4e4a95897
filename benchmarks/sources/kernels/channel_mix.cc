#include <torch/extension.h>

#include <vector>

std::vector<torch::Tensor> channel_mix_cuda(torch::Tensor x, torch::Tensor mix,
                                            torch::Tensor weight);
torch::Tensor bias_gradient_cuda(torch::Tensor gradient);

namespace {

void check(const torch::Tensor& x, const char* name) {
  TORCH_CHECK(x.is_cuda() && x.is_contiguous(), name, " must be a contiguous CUDA tensor");
  TORCH_CHECK(x.scalar_type() == torch::kBFloat16, name, " must be bf16, not ", x.scalar_type());
}

std::vector<torch::Tensor> forward(torch::Tensor x, torch::Tensor mix, torch::Tensor weight) {
  check(x, "x");
  check(mix, "mix");
  TORCH_CHECK(mix.sizes() == x.sizes().slice(x.dim() - 1), "mix has the shape ", mix.sizes());
  return channel_mix_cuda(x, mix, weight);
}

}  // namespace

TORCH_LIBRARY(channel_mix, library) {
  library.def("forward(Tensor x, Tensor mix, Tensor weight) -> Tensor[]");
  library.def("bias_gradient(Tensor gradient) -> Tensor");
}

TORCH_LIBRARY_IMPL(channel_mix, CUDA, library) {
  library.impl("forward", &forward);
  library.impl("bias_gradient", &bias_gradient_cuda);
}
