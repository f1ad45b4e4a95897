// A call of cuBLAS through torch's handle.
#include <ATen/cuda/CUDABlas.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <cublas_v2.h>
#include <torch/extension.h>

torch::Tensor gemm_cuda(const torch::Tensor& a, const torch::Tensor& b) {
  const at::cuda::OptionalCUDAGuard guard(device_of(a));
  const int rows = a.size(0), depth = a.size(1), columns = b.size(1);
  auto out = torch::empty({rows, columns}, a.options().dtype(at::kFloat));
  const float one = 1, zero = 0;
  TORCH_CUDABLAS_CHECK(cublasGemmEx(at::cuda::getCurrentCUDABlasHandle(), CUBLAS_OP_N, CUBLAS_OP_N,
                                    columns, rows, depth, &one, b.data_ptr(), CUDA_R_16BF, columns,
                                    a.data_ptr(), CUDA_R_16BF, depth, &zero, out.data_ptr(),
                                    CUDA_R_32F, columns, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  return out;
}
