#include <torch/extension.h>

torch::Tensor loss_cuda(const torch::Tensor& logits, const torch::Tensor& targets);

TORCH_LIBRARY(loss, library) {
  library.def("forward", [](const torch::Tensor& logits, const torch::Tensor& targets) {
    TORCH_CHECK(targets.dtype() == torch::kLong, "the targets must be int64");
    return loss_cuda(logits, targets.contiguous());
  });
}
