// THC. The tests on a GPU compile this file with nvcc too.
#include <ATen/CUDAGenerator.h>
#include <ATen/CUDAGeneratorImpl.h>
#include <ATen/cuda/CUDAGuard.h>
#include <ATen/cuda/CUDAStream.h>
#include <ATen/cudnn/Exceptions.h>
#include <THC/THC.h>
#include <THC/THCAllocator.h>
#include <THC/THCBlas.h>
#include <THC/THCGeneral.h>
#include <THC/THCTensor.h>
#include <THC/THCTensorMath.h>

#include <ATen/cuda/CUDATensorMethods.cuh>
#include <THC/THCGeneral.hpp>
#include <THC/THCNumerics.cuh>
#include <THC/THCTensor.hpp>
#include <THC/THCThrustAllocator.cuh>

#ifdef __CUDACC__
#include <THC/THCApply.cuh>
#endif

#include "expect.h"

extern THCState* state;
extern THCState* passed_on;

static int rounded(THCState* given, int number) { return THCRoundUp(number, 8); }

template <typename T>
static C10_HOST_DEVICE bool has_numerics() {
  using std::abs;
  const T two = 2;
  const T four = 4;
  return THCNumerics<T>::lt(two, four) && THCNumerics<T>::le(two, two) && THCNumerics<T>::gt(four, two) &&
         THCNumerics<T>::ge(two, two) && THCNumerics<T>::eq(two, two) && THCNumerics<T>::ne(two, four) &&
         THCNumerics<T>::add(two, four) == 6 && THCNumerics<T>::sub(two, four) == -2 &&
         THCNumerics<T>::mul(two, four) == 8 && THCNumerics<T>::div(four, two) == 2 &&
         THCNumerics<T>::neg(two) == -2 && THCNumerics<T>::abs(-two) == 2 &&
         abs(THCNumerics<T>::pow(two, four) - 16) < 1e-3 && THCNumerics<T>::sqrt(four) == 2 &&
         abs(THCNumerics<T>::exp(two) - 7.389) < 1e-3 && abs(THCNumerics<T>::log(two) - 0.693) < 1e-3 &&
         abs(THCNumerics<T>::log1p(two) - 1.0986) < 1e-3 && abs(THCNumerics<T>::sin(two) - 0.909) < 1e-3 &&
         abs(THCNumerics<T>::cos(two) + 0.416) < 1e-3 && abs(THCNumerics<T>::tanh(two) - 0.964) < 1e-3 &&
         THCNumerics<T>::floor(two / four) == 0 && THCNumerics<T>::ceil(two / four) == 1 &&
         THCNumerics<T>::min() == -THCNumerics<T>::max() && THCNumerics<T>::max() > 1e38 &&
         THCNumerics<T>::lower_bound() < THCNumerics<T>::min() &&
         THCNumerics<T>::isinf(THCNumerics<T>::upper_bound()) && !THCNumerics<T>::isnan(two) &&
         ScalarConvert<T, int>::to(two / four + two) == 2 && THCCeilDiv(9, 4) == 3;
}

extern "C" const char* check() {
  THCState* local = at::globalContext().lazyInitCUDA();
  auto deduced = at::globalContext().getTHCState();
  EXPECT(rounded(passed_on, 9) == 16 && rounded(local, 16) == 16 && rounded(deduced, 1) == 8);
  EXPECT(THCCeilDiv(7, 2) == 4 && THCCeilDiv(8L, 2L) == 4);
  EXPECT(has_numerics<float>() && has_numerics<double>());
  EXPECT(THCNumerics<int64_t>::pow(3, 39) == 4052555153018976267 && THCNumerics<uint8_t>::pow(3, 6) == 217);
  EXPECT(THCNumerics<int>::abs(-2.75) == 2 && 1 / THCNumerics<float>::abs(-0.0F) > 0);
  EXPECT(THCNumerics<float>::sqrt(2.0) == std::sqrt(2.0F) && THCNumerics<float>::isinf(1e300));
  EXPECT(!std::signbit(THCNumerics<float>::abs(-NAN)) && THCNumerics<int>::abs(0) == 0);
  EXPECT(ScalarConvert<int, float>::to(2.75) == 2);
  EXPECT(THCNumerics<int>::lower_bound() == INT_MIN && THCNumerics<c10::Half>::max() == 65504);
  EXPECT(!THROWN(THCudaCheck(cudaErrorInvalidValue)).empty());
  EXPECT(THROWN(THCublasCheck(CUBLAS_STATUS_SUCCESS); THCusparseCheck(CUSPARSE_STATUS_SUCCESS)).empty());
  EXPECT(!THROWN(THCublasCheck(CUBLAS_STATUS_INVALID_VALUE)).empty());
  EXPECT(!THROWN(THCusparseCheck(CUSPARSE_STATUS_INVALID_VALUE)).empty());
  EXPECT(!THROWN(THCAssertSameGPU(false)).empty());
  EXPECT(THCState_getNumDevices(state) == c10::cuda::device_count());
  EXPECT(std::is_same_v<at::CUDAGenerator, at::CUDAGeneratorImpl>);
  return false_claims.c_str();
}

#ifdef __CUDACC__
__global__ void try_numerics(bool* result) { *result = has_numerics<float>() && has_numerics<double>(); }
#endif

static void check_state() {
  EXPECT(THROWN(THCudaCheck(cudaSuccess); THCudaCheckWarn(cudaSuccess)).empty());
  EXPECT(says(THROWN(THCudaCheck(cudaErrorInvalidValue)), "invalid argument"));
  const auto stream = at::cuda::getStreamFromPool();
  const at::cuda::CUDAStreamGuard guard(stream);
  EXPECT(THCState_getCurrentStream(state) == stream.stream());
  EXPECT(THCState_getCurrentStreamOnDevice(state, 0) == stream.stream());
  EXPECT(at::globalContext().getCurrentCUDAStream() == stream);
  EXPECT(THCState_getCurrentBlasHandle(state) == at::cuda::getCurrentCUDABlasHandle());
  EXPECT(THCState_getCurrentSparseHandle(state) == at::cuda::getCurrentCUDASparseHandle());
  EXPECT(THCState_getCurrentDeviceProperties(state) == THCState_getDeviceProperties(state, 0));
  EXPECT(at::globalContext().getCurrentDeviceProperties()->warpSize == 32);

  auto* memory = static_cast<bool*>(THCudaMalloc(state, THCCeilDiv(3, 4) * sizeof(bool)));
  bool result = false;
#ifdef __CUDACC__
  try_numerics<<<1, 1>>>(memory);
#else
  THCudaCheck(cudaMemset(memory, 1, 1));
#endif
  THCudaCheck(cudaMemcpy(&result, memory, 1, cudaMemcpyDeviceToHost));
  EXPECT(result);
  THCudaFree(state, memory);
  EXPECT(THCudaMalloc(state, 0) == nullptr && THROWN(THCudaFree(state, nullptr)).empty());
  auto allocator = THCThrustAllocator(state);
  auto* bytes = allocator.allocate(64);
  EXPECT(cudaMemset(bytes, 0, 64) == cudaSuccess);
  allocator.deallocate(bytes, 64);
}

// A row-major tensor is the column-major form of its transpose.
#define CHECK_BLAS(T, dot, gemv, ger, gemm, batched, strided)                                     \
  {                                                                                               \
    const auto on_gpu = at::dtype<T>().device(at::kCUDA);                                         \
    const auto a = at::arange(12, on_gpu).view({2, 3, 2});                                        \
    const auto b = at::arange(24, on_gpu).view({2, 3, 4});                                        \
    T* pa = a.data_ptr<T>();                                                                      \
    T* pb = b.data_ptr<T>();                                                                      \
    auto c = at::ones({2, 4, 2}, on_gpu);                                                         \
    T* pc = c.data_ptr<T>();                                                                      \
    const auto product = b.transpose(1, 2).bmm(a);                                                \
    EXPECT(dot == 0 * 0 + 1 * 2 + 2 * 4);                                                         \
    gemm;                                                                                         \
    EXPECT(c[0].equal(2 * product[0] + 3));                                                       \
    strided;                                                                                      \
    EXPECT(c.equal(product));                                                                     \
    const auto pointers = at::tensor({int64_t(pa), int64_t(pa + 6), int64_t(pb), int64_t(pb + 12), int64_t(pc), int64_t(pc + 8)}).cuda(); \
    auto** list = reinterpret_cast<T**>(pointers.data_ptr<int64_t>());                            \
    auto** inputs = const_cast<const T**>(list);                                                  \
    batched;                                                                                      \
    EXPECT(c.equal(2 * product));                                                                 \
    gemv;                                                                                         \
    EXPECT(c.flatten().slice(0, 0, 3).equal(a[0].mv(b.flatten().slice(0, 0, 2))));                \
    c.zero_();                                                                                    \
    ger;                                                                                          \
    EXPECT(c[0].equal(b[0][0].outer(a[0][0])));                                                   \
  }

static void check_blas() {
  CHECK_BLAS(float, THCudaBlas_Sdot(state, 3, pa, 1, pb, 2),
             THCudaBlas_Sgemv(state, 't', 2, 3, 1, pa, 2, pb, 1, 0, pc, 1),
             THCudaBlas_Sger(state, 2, 4, 1, pa, 1, pb, 1, pc, 2),
             THCudaBlas_Sgemm(state, 'n', 't', 2, 4, 3, 2, pa, 2, pb, 4, 3, pc, 2),
             THCudaBlas_SgemmBatched(state, 'n', 't', 2, 4, 3, 1, inputs, 2, inputs + 2, 4, 1, list + 4, 2, 2),
             THCudaBlas_SgemmStridedBatched(state, 'n', 't', 2, 4, 3, 1, pa, 2, 6, pb, 4, 12, 0, pc, 2, 8, 2))
  CHECK_BLAS(double, THCudaBlas_Ddot(state, 3, pa, 1, pb, 2),
             THCudaBlas_Dgemv(state, 't', 2, 3, 1, pa, 2, pb, 1, 0, pc, 1),
             THCudaBlas_Dger(state, 2, 4, 1, pa, 1, pb, 1, pc, 2),
             THCudaBlas_Dgemm(state, 'n', 't', 2, 4, 3, 2, pa, 2, pb, 4, 3, pc, 2),
             THCudaBlas_DgemmBatched(state, 'n', 't', 2, 4, 3, 1, inputs, 2, inputs + 2, 4, 1, list + 4, 2, 2),
             THCudaBlas_DgemmStridedBatched(state, 'n', 't', 2, 4, 3, 1, pa, 2, 6, pb, 4, 12, 0, pc, 2, 8, 2))

  // With one column, the leading dimension of 1 is one that cuBLAS itself would refuse.
  const auto column = at::arange(3, at::dtype(at::kHalf).device(at::kCUDA));
  auto square = at::zeros({3, 3}, column.options());
  auto* data = column.data_ptr<at::Half>();
  THCudaBlas_Hgemm(state, 'n', 't', 3, 3, 1, at::Half(1), data, 1, data, 1, at::Half(0), square.data_ptr<at::Half>(), 3);
  EXPECT(square.equal(column.outer(column)));
  // The factor is rounded to a half first, which makes 2049 into 2048.
  square.fill_(1);
  THCudaBlas_Hgemm(state, 'n', 't', 3, 3, 1, 2049.0F, data, 1, data, 1, -2048.0F, square.data_ptr<at::Half>(), 3);
  EXPECT(square[1][1].item<float>() == 0);

  // With nothing to sum, the result is only scaled. Cut down to an int, the last size would be 2.
  auto ones = at::ones({4}, at::kCUDA);
  auto* four = ones.data_ptr<float>();
  THCudaBlas_Sgemm(state, 'n', 'n', 2, 2, 0, 1, four, 0, four, 2, 3, four, 2);
  EXPECT(ones.eq(3).all().item<bool>() && THCudaBlas_Sdot(state, 0, four, 1, four, 1) == 0);
  EXPECT(!THROWN(THCudaBlas_Sdot(state, (1LL << 32) + 2, four, 1, four, 1)).empty());
}

extern "C" const char* check_on_gpu() {
  EXPECT(at::globalContext().getCurrentCUDAStreamOnDevice(0) == at::cuda::getCurrentCUDAStream(0));
  EXPECT(at::globalContext().getDeviceProperties(0)->warpSize == 32);
  check_blas();
  check_state();
  return false_claims.c_str();
}
