// The CSR products that cuSPARSE 11 removed, on top of its generic functions. Only general
// matrices are served, and csrgemm transposes neither. A call that is seen to ask for more is
// refused at build time, and any other returns NOT_SUPPORTED.
// Every name is a macro, so that torchmend can withdraw one that the project defines itself.
#pragma once

#include <cuda_runtime_api.h>
#include <cusparse.h>

#include <cstddef>
#include <functional>
#include <vector>

namespace torchmend_compat {
namespace sparse {

// Owns the descriptors and buffers of one call, and keeps its first error.
class Call {
 public:
  explicit Call(cusparseHandle_t handle) { check(cusparseGetStream(handle, &stream)); }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    for (const auto& release : releases_) release();
  }

  bool check(cusparseStatus_t result) {
    if (status == CUSPARSE_STATUS_SUCCESS) status = result;
    return status == CUSPARSE_STATUS_SUCCESS;
  }

  // cudaFree waits for the work that uses the memory.
  void* zeros(std::size_t bytes) {
    void* memory = nullptr;
    if (cudaMalloc(&memory, bytes + 1) != cudaSuccess) check(CUSPARSE_STATUS_ALLOC_FAILED);
    if (memory != nullptr) cudaMemsetAsync(memory, 0, bytes, stream);
    releases_.push_back([memory] { cudaFree(memory); });
    return memory;
  }

  template <typename T>
  cusparseSpMatDescr_t csr(cusparseMatDescr_t kind, int rows, int columns, int count,
                           const T* values, const int* starts, const int* indices) {
    if (cusparseGetMatType(kind) != CUSPARSE_MATRIX_TYPE_GENERAL)
      check(CUSPARSE_STATUS_NOT_SUPPORTED);
    cusparseSpMatDescr_t matrix = nullptr;
    check(cusparseCreateCsr(&matrix, rows, columns, count, const_cast<int*>(starts),
                            const_cast<int*>(indices), const_cast<T*>(values), CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_32I, cusparseGetMatIndexBase(kind), type_of(values)));
    if (matrix != nullptr) releases_.push_back([matrix] { cusparseDestroySpMat(matrix); });
    return matrix;
  }

  template <typename T>
  cusparseDnMatDescr_t dense(int rows, int columns, const T* values, int leading) {
    cusparseDnMatDescr_t matrix = nullptr;
    check(cusparseCreateDnMat(&matrix, rows, columns, leading, const_cast<T*>(values),
                              type_of(values), CUSPARSE_ORDER_COL));
    if (matrix != nullptr) releases_.push_back([matrix] { cusparseDestroyDnMat(matrix); });
    return matrix;
  }

  void on_exit(std::function<void()> release) { releases_.push_back(std::move(release)); }

  static cudaDataType type_of(const float*) { return CUDA_R_32F; }
  static cudaDataType type_of(const double*) { return CUDA_R_64F; }

  cusparseStatus_t status = CUSPARSE_STATUS_SUCCESS;
  cudaStream_t stream = nullptr;

 private:
  std::vector<std::function<void()>> releases_;
};

template <typename T>
cusparseStatus_t csrmm2(cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b,
                        int m, int n, int k, int count, const T* alpha, cusparseMatDescr_t kind,
                        const T* values, const int* starts, const int* indices, const T* b, int ldb,
                        const T* beta, T* c, int ldc) {
  Call call(handle);
  const bool is_a_plain = op_a == CUSPARSE_OPERATION_NON_TRANSPOSE;
  const int inner = is_a_plain ? k : m;
  const auto left = call.csr(kind, m, k, count, values, starts, indices);
  const auto right = op_b == CUSPARSE_OPERATION_NON_TRANSPOSE ? call.dense(inner, n, b, ldb)
                                                              : call.dense(n, inner, b, ldb);
  const auto result = call.dense(is_a_plain ? m : k, n, c, ldc);
  const auto type = Call::type_of(c);
  std::size_t bytes = 0;
  if (call.status == CUSPARSE_STATUS_SUCCESS &&
      call.check(cusparseSpMM_bufferSize(handle, op_a, op_b, alpha, left, right, beta, result, type,
                                         CUSPARSE_SPMM_ALG_DEFAULT, &bytes))) {
    void* buffer = call.zeros(bytes);
    if (buffer == nullptr) return call.status;
    call.check(cusparseSpMM(handle, op_a, op_b, alpha, left, right, beta, result, type,
                            CUSPARSE_SPMM_ALG_DEFAULT, buffer));
  }
  return call.status;
}

template <typename T, typename... Rest>
cusparseStatus_t csrmm(cusparseHandle_t handle, cusparseOperation_t op, Rest... rest) {
  return csrmm2<T>(handle, op, CUSPARSE_OPERATION_NON_TRANSPOSE, rest...);
}

template <typename T>
cusparseStatus_t csrmv(cusparseHandle_t handle, cusparseOperation_t op, int m, int n, int count,
                       const T* alpha, cusparseMatDescr_t kind, const T* values, const int* starts,
                       const int* indices, const T* x, const T* beta, T* y) {
  const bool is_plain = op == CUSPARSE_OPERATION_NON_TRANSPOSE;
  return csrmm<T>(handle, op, m, 1, n, count, alpha, kind, values, starts, indices, x,
                  is_plain ? n : m, beta, y, is_plain ? m : n);
}

// The old functions took two calls, for the pattern and for the values. Each is a whole product
// here: with `count` set, the values and columns go to scratch memory.
template <typename T>
cusparseStatus_t multiply(Call& call, cusparseHandle_t handle, cusparseOperation_t op_a,
                          cusparseOperation_t op_b, cusparseSpMatDescr_t a, cusparseSpMatDescr_t b,
                          cusparseSpMatDescr_t c, T* values, int* starts, int* indices,
                          int* count) {
  const T one = 1;
  const T zero = 0;
  const auto type = Call::type_of(values);
  cusparseSpGEMMDescr_t work = nullptr;
  if (op_a != CUSPARSE_OPERATION_NON_TRANSPOSE || op_b != op_a)
    call.check(CUSPARSE_STATUS_NOT_SUPPORTED);
  if (call.status != CUSPARSE_STATUS_SUCCESS || !call.check(cusparseSpGEMM_createDescr(&work)))
    return call.status;
  auto mode = CUSPARSE_POINTER_MODE_HOST;
  cusparseGetPointerMode(handle, &mode);
  cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_HOST);
  call.on_exit([=] {
    cusparseSetPointerMode(handle, mode);
    cusparseSpGEMM_destroyDescr(work);
  });
  // Each stage is called once for the size of its buffer, and once to run.
  for (const auto stage : {cusparseSpGEMM_workEstimation, cusparseSpGEMM_compute}) {
    std::size_t bytes = 0;
    for (const bool has_size : {false, true}) {
      void* buffer = has_size ? call.zeros(bytes) : nullptr;
      if (call.status != CUSPARSE_STATUS_SUCCESS ||
          !call.check(stage(handle, op_a, op_b, &one, a, b, &zero, c, type, CUSPARSE_SPGEMM_DEFAULT,
                            work, &bytes, buffer))) {
        return call.status;
      }
    }
  }
  int64_t sizes[3] = {};
  call.check(cusparseSpMatGetSize(c, &sizes[0], &sizes[1], &sizes[2]));
  if (count != nullptr) {
    const int total = static_cast<int>(sizes[2]);
    cudaMemcpy(count, &total, sizeof total, cudaMemcpyDefault);
    values = static_cast<T*>(call.zeros(sizes[2] * sizeof(T)));
    indices = static_cast<int*>(call.zeros(sizes[2] * sizeof(int)));
  }
  if (call.status == CUSPARSE_STATUS_SUCCESS &&
      call.check(cusparseCsrSetPointers(c, starts, indices, values))) {
    call.check(cusparseSpGEMM_copy(handle, op_a, op_b, &one, a, b, &zero, c, type,
                                   CUSPARSE_SPGEMM_DEFAULT, work));
  }
  return call.status;
}

template <typename T>
cusparseStatus_t csrgemm(cusparseHandle_t handle, cusparseOperation_t op_a,
                         cusparseOperation_t op_b, int m, int n, int k, cusparseMatDescr_t kind_a,
                         int count_a, const T* a, const int* starts_a, const int* indices_a,
                         cusparseMatDescr_t kind_b, int count_b, const T* b, const int* starts_b,
                         const int* indices_b, cusparseMatDescr_t kind_c, T* c, const int* starts_c,
                         int* indices_c, int* count_c = nullptr) {
  Call call(handle);
  if (count_c != nullptr) {
    a = static_cast<T*>(call.zeros(count_a * sizeof(T)));
    b = static_cast<T*>(call.zeros(count_b * sizeof(T)));
  }
  return multiply(call, handle, op_a, op_b, call.csr(kind_a, m, k, count_a, a, starts_a, indices_a),
                  call.csr(kind_b, k, n, count_b, b, starts_b, indices_b),
                  call.csr<T>(kind_c, m, n, 0, nullptr, starts_c, nullptr), c,
                  const_cast<int*>(starts_c), indices_c, count_c);
}

inline cusparseStatus_t csrgemm_pattern(cusparseHandle_t handle, cusparseOperation_t op_a,
                                        cusparseOperation_t op_b, int m, int n, int k,
                                        cusparseMatDescr_t kind_a, int count_a, const int* starts_a,
                                        const int* indices_a, cusparseMatDescr_t kind_b,
                                        int count_b, const int* starts_b, const int* indices_b,
                                        cusparseMatDescr_t kind_c, int* starts_c, int* count_c) {
  return csrgemm<float>(handle, op_a, op_b, m, n, k, kind_a, count_a, nullptr, starts_a, indices_a,
                        kind_b, count_b, nullptr, starts_b, indices_b, kind_c, nullptr, starts_c,
                        nullptr, count_c);
}

}  // namespace sparse
}  // namespace torchmend_compat

#define cusparseScsrmv ::torchmend_compat::sparse::csrmv<float>
#define cusparseDcsrmv ::torchmend_compat::sparse::csrmv<double>
#define cusparseScsrmm ::torchmend_compat::sparse::csrmm<float>
#define cusparseDcsrmm ::torchmend_compat::sparse::csrmm<double>
#define cusparseScsrmm2 ::torchmend_compat::sparse::csrmm2<float>
#define cusparseDcsrmm2 ::torchmend_compat::sparse::csrmm2<double>
#define cusparseXcsrgemmNnz ::torchmend_compat::sparse::csrgemm_pattern
#define cusparseScsrgemm ::torchmend_compat::sparse::csrgemm<float>
#define cusparseDcsrgemm ::torchmend_compat::sparse::csrgemm<double>
