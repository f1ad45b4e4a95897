// THC's wrappers of cuBLAS. Matrices are in column-major order, and the work runs on torch's
// current stream. Every name is a macro that drops the state argument, as in thc.h.
#pragma once

#include <ATen/cuda/CUDAContext.h>

#include <algorithm>
#include <climits>

#include "thc.h"

namespace torchmend_compat {
namespace cuda_blas {

inline cublasOperation_t operation(char letter) {
  if (letter == 'n' || letter == 'N') return CUBLAS_OP_N;
  if (letter == 't' || letter == 'T') return CUBLAS_OP_T;
  TORCH_CHECK(letter == 'c' || letter == 'C', "the operation must be one of n, t and c");
  return CUBLAS_OP_C;
}

inline int narrow(int64_t size) {
  TORCH_CHECK(size >= INT_MIN && size <= INT_MAX, "cuBLAS takes no size as large as ", size);
  return static_cast<int>(size);
}

// Callers pass any leading dimension for a single column. THC forgave that, and cuBLAS does not.
inline int leading(char letter, int64_t rows, int64_t columns, int64_t given) {
  if (operation(letter) != CUBLAS_OP_N) std::swap(rows, columns);
  return narrow(columns <= 1 ? std::max<int64_t>(rows, 1) : given);
}

template <typename T, typename Call>
T dot(Call call, int64_t n, const T* x, int64_t incx, const T* y, int64_t incy) {
  T result = 0;
  THCublasCheck(call(at::cuda::getCurrentCUDABlasHandle(), narrow(n), x, n == 1 ? 1 : narrow(incx),
                     y, n == 1 ? 1 : narrow(incy), &result));
  return result;
}

template <typename T, typename Call>
void gemv(Call call, char trans, int64_t m, int64_t n, T alpha, const T* a, int64_t lda, const T* x,
          int64_t incx, T beta, T* y, int64_t incy) {
  THCublasCheck(call(at::cuda::getCurrentCUDABlasHandle(), operation(trans), narrow(m), narrow(n),
                     &alpha, a, leading('n', m, n, lda), x, narrow(incx), &beta, y, narrow(incy)));
}

template <typename T, typename Call>
void ger(Call call, int64_t m, int64_t n, T alpha, const T* x, int64_t incx, const T* y,
         int64_t incy, T* a, int64_t lda) {
  THCublasCheck(call(at::cuda::getCurrentCUDABlasHandle(), narrow(m), narrow(n), &alpha, x,
                     narrow(incx), y, narrow(incy), a, leading('n', m, n, lda)));
}

// The batched form takes arrays of pointers, and the size of the batch last.
template <typename T, typename Call, typename A, typename B, typename C, typename... Batch>
void gemm(Call call, char transa, char transb, int64_t m, int64_t n, int64_t k, T alpha, A a,
          int64_t lda, B b, int64_t ldb, T beta, C c, int64_t ldc, Batch... batch) {
  THCublasCheck(call(at::cuda::getCurrentCUDABlasHandle(), operation(transa), operation(transb),
                     narrow(m), narrow(n), narrow(k), &alpha, a, leading(transa, m, k, lda), b,
                     leading(transb, k, n, ldb), &beta, c, leading('n', m, n, ldc),
                     narrow(batch)...));
}

template <typename T, typename Call>
void strided_gemm(Call call, char transa, char transb, int64_t m, int64_t n, int64_t k, T alpha,
                  const T* a, int64_t lda, int64_t stride_a, const T* b, int64_t ldb,
                  int64_t stride_b, T beta, T* c, int64_t ldc, int64_t stride_c, int64_t batch) {
  THCublasCheck(call(at::cuda::getCurrentCUDABlasHandle(), operation(transa), operation(transb),
                     narrow(m), narrow(n), narrow(k), &alpha, a, leading(transa, m, k, lda),
                     stride_a, b, leading(transb, k, n, ldb), stride_b, &beta, c,
                     leading('n', m, n, ldc), stride_c, narrow(batch)));
}

// THC summed half products in float, which cublasHgemm does not.
inline cublasStatus_t half_gemm(cublasHandle_t handle, cublasOperation_t transa,
                                cublasOperation_t transb, int m, int n, int k,
                                const c10::Half* alpha, const c10::Half* a, int lda,
                                const c10::Half* b, int ldb, const c10::Half* beta, c10::Half* c,
                                int ldc) {
  const float factors[] = {*alpha, *beta};
  return cublasSgemmEx(handle, transa, transb, m, n, k, &factors[0], a, CUDA_R_16F, lda, b,
                       CUDA_R_16F, ldb, &factors[1], c, CUDA_R_16F, ldc);
}

}  // namespace cuda_blas
}  // namespace torchmend_compat

#define THCudaBlas_Sdot(state, ...) \
  ::torchmend_compat::cuda_blas::dot<float>(cublasSdot, __VA_ARGS__)
#define THCudaBlas_Ddot(state, ...) \
  ::torchmend_compat::cuda_blas::dot<double>(cublasDdot, __VA_ARGS__)
#define THCudaBlas_Sgemv(state, ...) \
  ::torchmend_compat::cuda_blas::gemv<float>(cublasSgemv, __VA_ARGS__)
#define THCudaBlas_Dgemv(state, ...) \
  ::torchmend_compat::cuda_blas::gemv<double>(cublasDgemv, __VA_ARGS__)
#define THCudaBlas_Sger(state, ...) \
  ::torchmend_compat::cuda_blas::ger<float>(cublasSger, __VA_ARGS__)
#define THCudaBlas_Dger(state, ...) \
  ::torchmend_compat::cuda_blas::ger<double>(cublasDger, __VA_ARGS__)
#define THCudaBlas_Sgemm(state, ...) \
  ::torchmend_compat::cuda_blas::gemm<float>(cublasSgemm, __VA_ARGS__)
#define THCudaBlas_Dgemm(state, ...) \
  ::torchmend_compat::cuda_blas::gemm<double>(cublasDgemm, __VA_ARGS__)
#define THCudaBlas_SgemmBatched(state, ...) \
  ::torchmend_compat::cuda_blas::gemm<float>(cublasSgemmBatched, __VA_ARGS__)
#define THCudaBlas_DgemmBatched(state, ...) \
  ::torchmend_compat::cuda_blas::gemm<double>(cublasDgemmBatched, __VA_ARGS__)
#define THCudaBlas_SgemmStridedBatched(state, ...) \
  ::torchmend_compat::cuda_blas::strided_gemm<float>(cublasSgemmStridedBatched, __VA_ARGS__)
#define THCudaBlas_DgemmStridedBatched(state, ...) \
  ::torchmend_compat::cuda_blas::strided_gemm<double>(cublasDgemmStridedBatched, __VA_ARGS__)
#define THCudaBlas_Hgemm(state, ...)                                                       \
  ::torchmend_compat::cuda_blas::gemm<c10::Half>(::torchmend_compat::cuda_blas::half_gemm, \
                                                 __VA_ARGS__)
