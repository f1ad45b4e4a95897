// cuSPARSE's old CSR products. They have no mechanical edit, so the patch only lists them.
#include <cuda_runtime_api.h>
#include <cusparse.h>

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
  return false_claims.c_str();
}
