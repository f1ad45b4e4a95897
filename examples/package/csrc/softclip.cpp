#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <Python.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include <algorithm>
#include <cmath>

void launch_softclip(const float* x, float* y, int64_t size, cudaStream_t stream);

namespace {

at::Tensor softclip(const at::Tensor& input) {
  const at::Tensor x = input.contiguous();
  at::Tensor y = at::empty_like(x);
  const float* values = x.data_ptr<float>();
  if (x.is_cuda() && x.numel() > 0) {
    const c10::cuda::CUDAGuard guard(x.device());
    launch_softclip(values, y.data_ptr<float>(), x.numel(), c10::cuda::getCurrentCUDAStream());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  } else {
    std::transform(values, values + x.numel(), y.data_ptr<float>(),
                   [](float value) { return value / (1 + std::abs(value)); });
  }
  return y;
}

}  // namespace

TORCH_LIBRARY(softclip, library) {
  library.def("softclip", &softclip);
}

// An empty module: importing it is what registers the operator.
PyMODINIT_FUNC PyInit__C() {  // NOLINT: Python fixes this name
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};
  return PyModule_Create(&definition);
}
