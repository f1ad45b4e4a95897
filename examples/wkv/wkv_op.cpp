// Checks the tensors, and runs the recurrence on the device that holds them.
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/extension.h>

#include <vector>

#include "wkv.hpp"

namespace {

using torch::Tensor;

void check_operands(const Tensor& decay, const Tensor& bonus, const Tensor& k, const Tensor& v) {
  TORCH_CHECK(k.dim() == 3 && k.numel() > 0, "k must be [batch, steps, channels], and not empty");
  TORCH_CHECK(k.size(1) <= Tmax, "at most ", Tmax, " steps fit; build with a larger -DTmax");
  TORCH_CHECK(k.scalar_type() == torch::kFloat || k.scalar_type() == torch::kBFloat16,
              "k must be float32 or bfloat16");
  TORCH_CHECK(v.sizes() == k.sizes() && v.scalar_type() == k.scalar_type(), "v must be like k");
  for (const Tensor& parameter : {decay, bonus}) {
    TORCH_CHECK(parameter.scalar_type() == torch::kFloat && parameter.numel() == k.size(2),
                "decay and bonus must be float32, with one number a channel");
  }
  for (const Tensor& operand : {decay, bonus, k, v}) {
    TORCH_CHECK(operand.device() == k.device() && operand.is_contiguous(),
                "all tensors must be contiguous, and on one device");
  }
}

template <typename Element>
Element* elements(const Tensor& tensor) {
  return static_cast<Element*>(tensor.data_ptr());
}

template <typename Element>
wkv::Inputs<Element> inputs_of(const Tensor& decay, const Tensor& bonus, const Tensor& k,
                               const Tensor& v) {
  return {static_cast<int>(k.size(0)), static_cast<int>(k.size(1)), static_cast<int>(k.size(2)),
          elements<float>(decay),      elements<float>(bonus),      elements<Element>(k),
          elements<Element>(v)};
}

template <typename Element>
void run_forward(const wkv::Inputs<Element>& in, const Tensor& y) {
  if (y.is_cuda()) {
    const c10::cuda::CUDAGuard guard(y.device());
    wkv::launch_forward(in, elements<Element>(y), c10::cuda::getCurrentCUDAStream().stream());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return;
  }
  for (int lane = 0; lane < in.lanes(); ++lane) wkv::forward_lane(in, elements<Element>(y), lane);
}

template <typename Element>
void run_backward(const wkv::Inputs<Element>& in, const Tensor& dy,
                  const std::vector<Tensor>& out) {
  const wkv::Gradients<Element> grad{elements<Element>(dy), elements<float>(out[0]),
                                     elements<float>(out[1]), elements<Element>(out[2]),
                                     elements<Element>(out[3])};
  if (dy.is_cuda()) {
    const c10::cuda::CUDAGuard guard(dy.device());
    wkv::launch_backward(in, grad, c10::cuda::getCurrentCUDAStream().stream());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return;
  }
  for (int lane = 0; lane < in.lanes(); ++lane) wkv::backward_lane(in, grad, lane);
}

Tensor forward(const Tensor& decay, const Tensor& bonus, const Tensor& k, const Tensor& v) {
  check_operands(decay, bonus, k, v);
  Tensor y = torch::empty_like(v);
  if (k.scalar_type() == torch::kFloat) {
    run_forward(inputs_of<float>(decay, bonus, k, v), y);
  } else {
    run_forward(inputs_of<wkv::Bfloat16>(decay, bonus, k, v), y);
  }
  return y;
}

// Returns the gradients of decay, bonus, k and v.
std::vector<Tensor> backward(const Tensor& decay, const Tensor& bonus, const Tensor& k,
                             const Tensor& v, const Tensor& dy) {
  check_operands(decay, bonus, k, v);
  check_operands(decay, bonus, k, dy);
  const Tensor per_lane = torch::empty({k.size(0), k.size(2)}, decay.options());
  const std::vector<Tensor> out{per_lane, torch::empty_like(per_lane), torch::empty_like(k),
                                torch::empty_like(v)};
  if (k.scalar_type() == torch::kFloat) {
    run_backward(inputs_of<float>(decay, bonus, k, v), dy, out);
  } else {
    run_backward(inputs_of<wkv::Bfloat16>(decay, bonus, k, v), dy, out);
  }
  return {out[0].sum(0), out[1].sum(0), out[2], out[3]};
}

}  // namespace

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("forward", &forward);
  module.def("backward", &backward);
}
