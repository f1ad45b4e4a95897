// THC's arithmetic and checks, and what its BLAS wrappers ask of cuBLAS.
#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <THC/THC.h>

#include <THC/THCNumerics.cuh>

#include "probe.h"

#ifdef RELEASE
#include <ATen/cuda/CUDAApplyUtils.cuh>
#include <THC/THCDeviceUtils.cuh>
#endif

template <typename T>
static void probe_arithmetic() {
  show("limits " + type_name<T>(), THCNumerics<T>::min(), THCNumerics<T>::max(), THCNumerics<T>::lower_bound(), THCNumerics<T>::upper_bound());
  for (const T a : samples<T>()) {
    show("isnan and isinf " + text_of(a), THCNumerics<T>::isnan(a), THCNumerics<T>::isinf(a));
    for (const T b : samples<T>()) {
      const auto pair = joined(a, b);
      show("order " + pair, THCNumerics<T>::lt(a, b), THCNumerics<T>::le(a, b), THCNumerics<T>::gt(a, b), THCNumerics<T>::ge(a, b), THCNumerics<T>::eq(a, b), THCNumerics<T>::ne(a, b));
      show("arithmetic " + pair, THCNumerics<T>::add(a, b), THCNumerics<T>::sub(a, b), THCNumerics<T>::mul(a, b));
      const bool is_whole = std::is_integral<T>::value;
      if (!is_whole || b != T(0)) show("div " + pair, THCNumerics<T>::div(a, b));
      if (!is_whole || b >= T(0)) show("pow " + pair, THCNumerics<T>::pow(a, b));
    }
  }
  show("conversion of arguments " + type_name<T>(), THCNumerics<T>::add(1.75, 1.75), THCNumerics<T>::lt(1.0001, 1.0002), THCNumerics<T>::pow(2.5, 2.5));
}

#if IN_RELEASES(101, 101)
template <typename T>
static void probe_signs() {
  for (const T a : samples<T>()) show("neg and abs " + text_of(a), THCNumerics<T>::neg(a), THCNumerics<T>::abs(a));
}

template <typename T>
static std::string functions_of(T a) {
  return joined(THCNumerics<T>::exp(a), THCNumerics<T>::log(a), THCNumerics<T>::log1p(a), THCNumerics<T>::sqrt(a), THCNumerics<T>::sin(a), THCNumerics<T>::cos(a), THCNumerics<T>::tanh(a), THCNumerics<T>::floor(a), THCNumerics<T>::ceil(a));
}

template <typename T>
static void probe_functions() {
  probe_signs<T>();
  for (const T a : samples<T>()) show("functions " + text_of(a), functions_of(a));
  show("abs of a negative NaN " + type_name<T>(), bool(std::signbit(double(THCNumerics<T>::abs(T(-NAN))))));
}

static void probe_every_half() {
  for (int bits = 0; bits < 0x10000; bits += 0x100) {
    std::string text;
    for (int low = 0; low < 0x100; ++low) text += functions_of(at::Half(bits + low, at::Half::from_bits()));
    show("halves from " + text_of(bits), std::hash<std::string>()(text));
  }
}
#endif

template <typename From>
static void probe_conversions() {
  for (const From a : samples<From>()) {
    show("ScalarConvert " + text_of(a), ScalarConvert<From, float>::to(a), ScalarConvert<From, at::Half>::to(a), ScalarConvert<From, bool>::to(a));
    if (double(a) > -100 && double(a) < 100) show("ScalarConvert to a whole number " + text_of(a), ScalarConvert<From, int8_t>::to(a), ScalarConvert<From, int64_t>::to(a));
  }
}

template <typename T>
static void probe_rounding() {
  for (const T a : samples<T>()) {
    for (const T b : {T(1), T(4), T(-3)}) {
      show("rounding " + joined(a, b), THCCeilDiv(a, b), THCRoundUp(a, b), at::cuda::ATenCeilDiv(a, b));
    }
  }
}

static void probe_checks() {
  const auto cuda = [] { THCudaCheck(cudaErrorInvalidValue); };
  const auto blas = [] { THCublasCheck(CUBLAS_STATUS_INVALID_VALUE); };
  const auto sparse = [] { THCusparseCheck(CUSPARSE_STATUS_INVALID_VALUE); };
  const auto same = [] { THCAssertSameGPU(0); };
  show("THC errors", thrown(cuda), thrown(blas), thrown(sparse), thrown(same), thrown([] { THCudaCheckWarn(cudaErrorInvalidValue); }));
  show("THC error classes", throws_a<std::runtime_error>(cuda), throws_a<std::runtime_error>(blas), throws_a<std::runtime_error>(sparse), throws_a<std::runtime_error>(same));
  int calls = 0;
  THCudaCheckWarn((++calls, cudaSuccess));
  THCublasCheck((++calls, CUBLAS_STATUS_SUCCESS));
  THCusparseCheck((++calls, CUSPARSE_STATUS_SUCCESS));
  THCAssertSameGPU(++calls);
  show("THC evaluations", calls);
}

#if IN_RELEASES(104, 104)
#include "cublas_recorder.h"

extern THCState* state;
#ifdef RELEASE
THCState* state = nullptr;
#endif

template <typename Call>
static void show_request(const std::string& label, Call call) {
  request.clear();
  const auto outcome = thrown(call);
  show(label, outcome, request);
}

// The routines are macros today, which a template cannot be given.
#define EACH_REAL(label, single, twice)                                       \
  show_request("S" label " " + shape, [&] { using T = float; single; });     \
  show_request("D" label " " + shape, [&] { using T = double; twice; })
#define A reinterpret_cast<T*>(0x100)
#define B reinterpret_cast<T*>(0x200)
#define C reinterpret_cast<T*>(0x300)
#define LIST(pointer) reinterpret_cast<const T**>(pointer)

static void probe_blas(char ta, char tb, int64_t m, int64_t n, int64_t k, int64_t ld) {
  const auto shape = joined(std::string{ta, tb}, m, n, k, ld);
  EACH_REAL("dot", request += text_of(THCudaBlas_Sdot(state, n, A, ld, B, 2)), request += text_of(THCudaBlas_Ddot(state, n, A, ld, B, 2)));
  EACH_REAL("gemv", THCudaBlas_Sgemv(state, ta, m, n, 0.1, A, ld, B, 2, 0.3, C, 3), THCudaBlas_Dgemv(state, ta, m, n, 0.1, A, ld, B, 2, 0.3, C, 3));
  EACH_REAL("ger", THCudaBlas_Sger(state, m, n, 0.1, A, 2, B, 3, C, ld), THCudaBlas_Dger(state, m, n, 0.1, A, 2, B, 3, C, ld));
  EACH_REAL("gemm", THCudaBlas_Sgemm(state, ta, tb, m, n, k, 0.1, A, ld, B, ld + 1, 0.3, C, ld + 2), THCudaBlas_Dgemm(state, ta, tb, m, n, k, 0.1, A, ld, B, ld + 1, 0.3, C, ld + 2));
  EACH_REAL("gemmBatched", THCudaBlas_SgemmBatched(state, ta, tb, m, n, k, 0.1, LIST(A), ld, LIST(B), ld + 1, 0.3, reinterpret_cast<T**>(C), ld + 2, 6), THCudaBlas_DgemmBatched(state, ta, tb, m, n, k, 0.1, LIST(A), ld, LIST(B), ld + 1, 0.3, reinterpret_cast<T**>(C), ld + 2, 6));
  EACH_REAL("gemmStridedBatched", THCudaBlas_SgemmStridedBatched(state, ta, tb, m, n, k, 0.1, A, ld, 1LL << 33, B, ld + 1, 0, 0.3, C, ld + 2, 70, 6), THCudaBlas_DgemmStridedBatched(state, ta, tb, m, n, k, 0.1, A, ld, 1LL << 33, B, ld + 1, 0, 0.3, C, ld + 2, 70, 6));
  using T = at::Half;
  show_request("Hgemm " + shape, [&] { THCudaBlas_Hgemm(state, ta, tb, m, n, k, 0.1F, A, ld, B, ld + 1, 0.3F, C, ld + 2); });
}

static void probe_blas() {
  const int64_t huge = (1LL << 32) + 2;
  for (const std::string trans : {"nn", "nt", "tn", "tt", "xn"}) {
    for (const auto& size : std::vector<std::vector<int64_t>>{{2, 3, 4}, {1, 3, 4}, {2, 1, 4}, {2, 3, 1}, {0, 3, 4}, {2, 0, 4}, {2, 3, 0}, {0, 1, 1}, {huge, 3, 4}, {2, huge, 4}}) {
      for (const int64_t ld : {0, 9}) probe_blas(trans[0], trans[1], size[0], size[1], size[2], ld);
    }
  }
  probe_blas('n', 'n', 2, 3, 4, huge);
  // Not with a single column, where THC mistook 'c' for 'n' and then read the wrong elements.
  probe_blas('c', 'c', 2, 3, 4, 9);
}
#endif

static void probe() {
  at::globalContext();  // in torch 1.1, this makes THC throw its errors
  probe_arithmetic<uint8_t>();
  probe_arithmetic<int8_t>();
  probe_arithmetic<int16_t>();
  probe_arithmetic<int32_t>();
  probe_arithmetic<int64_t>();
  probe_arithmetic<at::Half>();
  probe_arithmetic<float>();
  probe_arithmetic<double>();
  show("pow with a negative exponent", stops([] { THCNumerics<int>::pow(2, -1); }));
  show("an old name as the type", THCNumerics<THHalf>::add(1, 2), ScalarConvert<THHalf, float>::to(0.1F));
#if IN_RELEASES(104, 110)
  probe_arithmetic<at::BFloat16>();
  show("THCNumerics of bool", THCNumerics<bool>::min(), THCNumerics<bool>::upper_bound(), THCNumerics<bool>::add(true, true), THCNumerics<bool>::sub(false, true), THCNumerics<bool>::mul(true, false));
#endif
#if IN_RELEASES(101, 101)
  probe_signs<uint8_t>();
  probe_signs<int8_t>();
  probe_signs<int32_t>();
  probe_signs<int64_t>();
  probe_functions<at::Half>();
  probe_functions<float>();
  probe_functions<double>();
  probe_every_half();
#endif
  probe_conversions<int64_t>();
  probe_conversions<at::Half>();
  probe_conversions<double>();
  probe_rounding<uint8_t>();
  probe_rounding<int16_t>();
  probe_rounding<unsigned>();
  probe_rounding<size_t>();
  probe_checks();
#if IN_RELEASES(104, 104)
  probe_blas();
#endif
}
