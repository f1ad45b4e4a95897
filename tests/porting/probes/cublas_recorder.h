// Takes the place of cuBLAS and of torch's handle, so that THC's wrappers run without a GPU.
// `request` gets what they asked for.
#pragma once

#include <ATen/cuda/CUDAContext.h>

#include "probe.h"

static std::string request;

static std::string argument_text(const void* address) {
  return text_of(reinterpret_cast<uintptr_t>(address));
}

template <typename Number, typename = std::enable_if_t<!std::is_pointer<Number>::value>>
static std::string argument_text(Number number) {
  return text_of(static_cast<double>(number));
}

template <typename... Arguments>
static cublasStatus_t record(const char* routine, Arguments... arguments) {
  request += joined(routine, argument_text(arguments)...);
  return CUBLAS_STATUS_SUCCESS;
}

// As cuBLAS does, it refuses a leading dimension that is less than the length of a column.
static bool is_short(int leading, int rows) {
  return leading < rows || leading < 1;
}

static bool is_short(cublasOperation_t ta, cublasOperation_t tb, int m, int n, int k, int lda,
                     int ldb, int ldc) {
  return is_short(lda, ta == CUBLAS_OP_N ? m : k) || is_short(ldb, tb == CUBLAS_OP_N ? k : n) ||
         is_short(ldc, m);
}

// For real numbers, the conjugate transpose is the transpose.
static bool is_turned(cublasOperation_t operation) {
  return operation != CUBLAS_OP_N;
}

namespace at {
namespace cuda {
#ifdef RELEASE
cublasHandle_t getCurrentCUDABlasHandle() {
#else
cublasHandle_t getCurrentCUDABlasHandle(bool /*setup*/) {
#endif
  return nullptr;
}

// The old library reads the struct of its own CUDA. Whichever member it finds says "a recent GPU".
cudaDeviceProp* getCurrentDeviceProperties() {
  static std::vector<int> properties(1024, 8);
  return reinterpret_cast<cudaDeviceProp*>(properties.data());
}
}  // namespace cuda
}  // namespace at

#ifdef RELEASE
extern "C" cudaStream_t THCState_getCurrentStream(THCState*) {
  return nullptr;
}

c10::cuda::CUDAStream c10::cuda::getCurrentCUDAStream(c10::DeviceIndex) {
  return CUDAStream(CUDAStream::UNCHECKED, Stream(Stream::DEFAULT, Device(DeviceType::CUDA, 0)));
}

cudaStream_t c10::cuda::CUDAStream::stream() const {
  return nullptr;
}

cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t) {
  return CUBLAS_STATUS_SUCCESS;
}

// With a float for its sums, this is cublasSgemmEx.
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t ta, cublasOperation_t tb,
                            int m, int n, int k, const void* alpha, const void* a,
                            cudaDataType type_a, int lda, const void* b, cudaDataType type_b,
                            int ldb, const void* beta, void* c, cudaDataType type_c, int ldc,
                            cublasComputeType_t sums, cublasGemmAlgo_t) {
  if (int(sums) != CUDA_R_32F) return CUBLAS_STATUS_NOT_SUPPORTED;
  return cublasSgemmEx(handle, ta, tb, m, n, k, static_cast<const float*>(alpha), a, type_a, lda, b,
                       type_b, ldb, static_cast<const float*>(beta), c, type_c, ldc);
}
#endif

cublasStatus_t cublasSgemmEx(cublasHandle_t, cublasOperation_t ta, cublasOperation_t tb, int m,
                             int n, int k, const float* alpha, const void* a, cudaDataType type_a,
                             int lda, const void* b, cudaDataType type_b, int ldb,
                             const float* beta, void* c, cudaDataType type_c, int ldc) {
  if (is_short(ta, tb, m, n, k, lda, ldb, ldc)) return CUBLAS_STATUS_INVALID_VALUE;
  return record("gemmEx", is_turned(ta), is_turned(tb), m, n, k, *alpha, a, type_a, lda, b, type_b,
                ldb, *beta, c, type_c, ldc);
}

#define RECORD_ROUTINES(S, T)                                                                      \
  cublasStatus_t cublas##S##dot_v2(cublasHandle_t, int n, const T* x, int incx, const T* y,        \
                                   int incy, T* result) {                                          \
    *result = 0.1;                                                                                 \
    return record("dot", n, x, incx, y, incy);                                                     \
  }                                                                                                \
  cublasStatus_t cublas##S##gemv_v2(cublasHandle_t, cublasOperation_t ta, int m, int n,            \
                                    const T* alpha, const T* a, int lda, const T* x, int incx,     \
                                    const T* beta, T* y, int incy) {                               \
    if (is_short(lda, m)) return CUBLAS_STATUS_INVALID_VALUE;                                      \
    return record("gemv", is_turned(ta), m, n, *alpha, a, lda, x, incx, *beta, y, incy);           \
  }                                                                                                \
  cublasStatus_t cublas##S##ger_v2(cublasHandle_t, int m, int n, const T* alpha, const T* x,       \
                                   int incx, const T* y, int incy, T* a, int lda) {                \
    if (is_short(lda, m)) return CUBLAS_STATUS_INVALID_VALUE;                                      \
    return record("ger", m, n, *alpha, x, incx, y, incy, a, lda);                                  \
  }                                                                                                \
  cublasStatus_t cublas##S##gemm_v2(cublasHandle_t, cublasOperation_t ta, cublasOperation_t tb,    \
                                    int m, int n, int k, const T* alpha, const T* a, int lda,      \
                                    const T* b, int ldb, const T* beta, T* c, int ldc) {           \
    if (is_short(ta, tb, m, n, k, lda, ldb, ldc)) return CUBLAS_STATUS_INVALID_VALUE;              \
    return record("gemm", is_turned(ta), is_turned(tb), m, n, k, *alpha, a, lda, b, ldb, *beta, c, \
                  ldc);                                                                            \
  }                                                                                                \
  cublasStatus_t cublas##S##gemmBatched(cublasHandle_t, cublasOperation_t ta,                      \
                                        cublasOperation_t tb, int m, int n, int k, const T* alpha, \
                                        const T* const* a, int lda, const T* const* b, int ldb,    \
                                        const T* beta, T* const* c, int ldc, int batch) {          \
    if (is_short(ta, tb, m, n, k, lda, ldb, ldc)) return CUBLAS_STATUS_INVALID_VALUE;              \
    return record("batched", is_turned(ta), is_turned(tb), m, n, k, *alpha, a, lda, b, ldb, *beta, \
                  c, ldc, batch);                                                                  \
  }                                                                                                \
  cublasStatus_t cublas##S##gemmStridedBatched(                                                    \
      cublasHandle_t, cublasOperation_t ta, cublasOperation_t tb, int m, int n, int k,             \
      const T* alpha, const T* a, int lda, long long stride_a, const T* b, int ldb,                \
      long long stride_b, const T* beta, T* c, int ldc, long long stride_c, int batch) {           \
    if (is_short(ta, tb, m, n, k, lda, ldb, ldc)) return CUBLAS_STATUS_INVALID_VALUE;              \
    return record("strided", is_turned(ta), is_turned(tb), m, n, k, *alpha, a, lda, stride_a, b,   \
                  ldb, stride_b, *beta, c, ldc, stride_c, batch);                                  \
  }

RECORD_ROUTINES(S, float)
RECORD_ROUTINES(D, double)
