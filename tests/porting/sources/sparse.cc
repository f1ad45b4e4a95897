// cuSPARSE's old CSR products. They have no mechanical edit, so the patch only lists them.
#include <cuda_runtime_api.h>
#include <cusparse.h>

#include <cmath>
#include <vector>

#include "expect.h"

template <typename T>
static T* on_gpu(const std::vector<T>& values) {
  void* memory = nullptr;
  cudaMalloc(&memory, values.size() * sizeof(T));
  cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return static_cast<T*>(memory);
}

template <typename T>
static bool holds(const T* memory, const std::vector<T>& expected) {
  auto values = expected;
  cudaMemcpy(values.data(), memory, values.size() * sizeof(T), cudaMemcpyDeviceToHost);
  return values == expected && cudaGetLastError() == cudaSuccess;
}

// The source is linked with --wrap=cudaMalloc, so that a chosen allocation can fail.
static int allocations_left = -1;

extern "C" cudaError_t __real_cudaMalloc(void** memory, size_t bytes);
extern "C" cudaError_t __wrap_cudaMalloc(void** memory, size_t bytes) {
  return allocations_left-- == 0 ? cudaErrorMemoryAllocation : __real_cudaMalloc(memory, bytes);
}

// Fails each allocation of the call in turn. Each must be reported, and leave the GPU usable.
template <typename Call>
static bool reports_failed_allocations(Call call) {
  for (int failing = 0;; ++failing) {
    allocations_left = failing;
    const auto status = call();
    const bool has_failed = allocations_left < 0;
    allocations_left = -1;
    if (cudaDeviceSynchronize() != cudaSuccess) return false;
    if (!has_failed) return failing > 0 && status == CUSPARSE_STATUS_SUCCESS;
    if (status != CUSPARSE_STATUS_ALLOC_FAILED) return false;
  }
}

// A is [1 0 2; 0 3 0], and B is [4 0; 0 0; 5 6].
#define CHECK_PRODUCTS(T, csrmv, csrmm, csrmm2, csrgemm)                                          \
  {                                                                                               \
    const T one = 1;                                                                              \
    const T zero = 0;                                                                             \
    const T* a = on_gpu<T>({1, 2, 3});                                                            \
    const T* b = on_gpu<T>({4, 5, 6});                                                            \
    const T* dense = on_gpu<T>({1, 2, 3, 4, 5, 6});                                               \
    T* c = on_gpu<T>({1, 1, 1, 1, 1, 1});                                                         \
    EXPECT(csrmv(handle, plain, 2, 3, 3, &one, kind, a, starts_a, columns_a, dense, &one, c) == 0); \
    EXPECT(holds<T>(c, {8, 7}));                                                                  \
    csrmv(handle, turned, 2, 3, 3, &one, kind, a, starts_a, columns_a, dense, &zero, c);          \
    EXPECT(holds<T>(c, {1, 6, 2}));                                                               \
    csrmm(handle, plain, 2, 2, 3, 3, &one, kind, a, starts_a, columns_a, dense, 3, &zero, c, 2);  \
    EXPECT(holds<T>(c, {7, 6, 16, 15}));                                                          \
    csrmm2(handle, plain, turned, 2, 2, 3, 3, &one, kind, a, starts_a, columns_a, dense, 2, &zero, c, 2); \
    EXPECT(holds<T>(c, {11, 9, 14, 12}));                                                         \
    EXPECT(csrgemm(handle, plain, plain, 2, 2, 3, kind, 3, a, starts_a, columns_a, kind, 3, b, starts_b, columns_b, kind, c, starts_c, columns_c) == 0); \
    EXPECT(holds<T>(c, {14, 12}) && holds<int>(columns_c, {0, 1}));                               \
  }

extern "C" const char* check() { return false_claims.c_str(); }

extern "C" const char* check_on_gpu() {
  const auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  const auto turned = CUSPARSE_OPERATION_TRANSPOSE;
  cusparseHandle_t handle = nullptr;
  cusparseMatDescr_t kind = nullptr;
  cusparseCreate(&handle);
  cusparseCreateMatDescr(&kind);
  const int* starts_a = on_gpu<int>({0, 2, 3});
  const int* columns_a = on_gpu<int>({0, 2, 1});
  const int* starts_b = on_gpu<int>({0, 1, 1, 3});
  const int* columns_b = on_gpu<int>({0, 0, 1});
  int* starts_c = on_gpu<int>({9, 9, 9});
  int* columns_c = on_gpu<int>({9, 9});
  int count = 0;
  cusparseXcsrgemmNnz(handle, plain, plain, 2, 2, 3, kind, 3, starts_a, columns_a, kind, 3, starts_b, columns_b, kind, starts_c, &count);
  EXPECT(count == 2 && holds<int>(starts_c, {0, 2, 2}));
  CHECK_PRODUCTS(float, cusparseScsrmv, cusparseScsrmm, cusparseScsrmm2, cusparseScsrgemm)
  CHECK_PRODUCTS(double, cusparseDcsrmv, cusparseDcsrmm, cusparseDcsrmm2, cusparseDcsrgemm)

  const float one = 1;
  const float zero = 0;
  const float* a = on_gpu<float>({1, 2, 3});
  float* y = on_gpu<float>({NAN, NAN});
  const auto times = [&](int entries, const int* starts, const int* columns, const float* beta) {
    return cusparseScsrmv(handle, plain, 2, 3, entries, &one, kind, a, starts, columns, a, beta, y);
  };
  EXPECT(times(3, starts_a, columns_a, &zero) == 0 && holds<float>(y, {7, 6}));
  EXPECT(times(0, on_gpu<int>({0, 0, 0}), columns_a, &one) == 0 && holds<float>(y, {7, 6}));
  EXPECT(reports_failed_allocations([&] { return times(3, starts_a, columns_a, &zero); }));
  EXPECT(reports_failed_allocations([&] { return cusparseXcsrgemmNnz(handle, plain, plain, 2, 2, 3, kind, 3, starts_a, columns_a, kind, 3, starts_b, columns_b, kind, starts_c, &count); }));
  EXPECT(reports_failed_allocations([&] { return cusparseScsrgemm(handle, plain, plain, 2, 2, 3, kind, 3, a, starts_a, columns_a, kind, 3, a, starts_b, columns_b, kind, y, starts_c, columns_c); }));
  EXPECT(holds<float>(y, {5, 6}));
  cusparseSetMatIndexBase(kind, CUSPARSE_INDEX_BASE_ONE);
  EXPECT(times(3, on_gpu<int>({1, 3, 4}), on_gpu<int>({1, 3, 2}), &zero) == 0 && holds<float>(y, {7, 6}));
  return false_claims.c_str();
}
