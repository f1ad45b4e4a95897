// TH's BLAS wrappers for the CPU. Matrices are in column-major order, as in BLAS itself.
// Every name is a macro, so that torchmend can withdraw one that the project defines itself.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

namespace torchmend_compat {
namespace cpu_blas {

inline bool transposes(char operation) {
  return operation != 'n' && operation != 'N';
}

// The matrix after `operation`, which then has that many rows and columns.
template <typename T>
at::Tensor matrix(const T* data, char operation, int64_t rows, int64_t columns, int64_t leading) {
  const bool is_transposed = transposes(operation);
  const int64_t height = is_transposed ? columns : rows;
  if ((is_transposed ? rows : columns) == 1) leading = height;  // TH took any for a single column
  TORCH_CHECK(leading >= height && leading > 0, "the leading dimension is too small");
  return at::from_blob(const_cast<T*>(data), {rows, columns},
                       {is_transposed ? leading : 1, is_transposed ? 1 : leading},
                       at::TensorOptions(c10::CppTypeToScalarType<T>::value));
}

template <typename T>
void gemm(char transa, char transb, int64_t m, int64_t n, int64_t k, T alpha, const T* a,
          int64_t lda, const T* b, int64_t ldb, T beta, T* c, int64_t ldc) {
  matrix(c, 'n', m, n, ldc)
      .addmm_(matrix(a, transa, m, k, lda), matrix(b, transb, k, n, ldb), beta, alpha);
}

// TH gave positive steps to BLAS, which checks lda and leaves out what is empty or multiplied by
// zero. It served the other steps itself, and no tensor can have a negative one.
template <typename T>
void gemv(char trans, int64_t m, int64_t n, T alpha, const T* a, int64_t lda, const T* x,
          int64_t incx, T beta, T* y, int64_t incy) {
  const bool is_blas = incx > 0 && incy > 0;
  const bool plain = !transposes(trans);
  if (is_blas && matrix(a, 'n', m, n, lda).numel() == 0) return;
  const bool reads_y = beta != 0 || (plain && !is_blas);
  const int64_t terms = is_blas && alpha == 0 ? 0 : plain ? n : m;
  for (int64_t i = 0; i < (plain ? m : n); ++i) {
    double sum = 0;
    for (int64_t j = 0; j < terms; ++j) sum += a[plain ? i + j * lda : j + i * lda] * x[j * incx];
    y[i * incy] = alpha * sum + (reads_y ? beta * y[i * incy] : 0);
  }
}

}  // namespace cpu_blas
}  // namespace torchmend_compat

#define THFloatBlas_gemm ::torchmend_compat::cpu_blas::gemm<float>
#define THDoubleBlas_gemm ::torchmend_compat::cpu_blas::gemm<double>
#define THFloatBlas_gemv ::torchmend_compat::cpu_blas::gemv<float>
#define THDoubleBlas_gemv ::torchmend_compat::cpu_blas::gemv<double>
