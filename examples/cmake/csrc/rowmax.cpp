#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include <algorithm>

void launch_rowmax(const float* x, float* y, int64_t rows, int64_t columns, cudaStream_t stream);

namespace {

at::Tensor rowmax(const at::Tensor& input) {
  TORCH_CHECK(input.dim() == 2 && input.numel() > 0, "rowmax needs a matrix with values");
  const at::Tensor x = input.contiguous();
  const int64_t rows = x.size(0);
  const int64_t columns = x.size(1);
  at::Tensor y = at::empty({rows}, x.options());
  const float* values = x.data_ptr<float>();
  if (x.is_cuda()) {
    const c10::cuda::CUDAGuard guard(x.device());
    launch_rowmax(values, y.data_ptr<float>(), rows, columns, c10::cuda::getCurrentCUDAStream());
    return y;
  }
  for (int64_t row = 0; row < rows; ++row, values += columns) {
    y.data_ptr<float>()[row] = *std::max_element(values, values + columns);
  }
  return y;
}

}  // namespace

TORCH_LIBRARY(rowmax, library) {
  library.def("rowmax", &rowmax);
}
