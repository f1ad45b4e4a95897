// The state, streams, checks, allocation and rounding of THC, which torch 1.11 removed.
// Every name is a macro, so that torchmend can withdraw one that the project defines itself.
// The macros drop their state argument: sources declare `extern THCState* state`, no library
// defines it any more, and a single reference would make the import fail.
#pragma once

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>

#include <stdexcept>

struct THCState;

namespace torchmend_compat {

template <typename Number>
C10_HOST_DEVICE constexpr Number ceil_div(Number dividend, Number divisor) {
  return (dividend + divisor - 1) / divisor;
}

template <typename Number>
C10_HOST_DEVICE constexpr Number round_up(Number number, Number step) {
  return ::torchmend_compat::ceil_div(number, step) * step;
}

// The macros take whole expressions, which may hold commas, and are themselves expressions.
inline void check_cuda(cudaError_t status, const char* file, int line) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // or the next check would report it again
  throw std::runtime_error(
      c10::str("CUDA error: ", cudaGetErrorString(status), " at ", file, ":", line));
}

inline void check_library(int status, const char* library, const char* file, int line) {
  if (status != 0)
    throw std::runtime_error(c10::str(library, " error ", status, " at ", file, ":", line));
}

}  // namespace torchmend_compat

#define THCCeilDiv ::torchmend_compat::ceil_div
#define THCRoundUp ::torchmend_compat::round_up

#define THCudaCheck(...) ::torchmend_compat::check_cuda((__VA_ARGS__), __FILE__, __LINE__)
#define THCudaCheckWarn(...) C10_CUDA_CHECK_WARN((__VA_ARGS__))
#define THCublasCheck(...) \
  ::torchmend_compat::check_library((__VA_ARGS__), "cuBLAS", __FILE__, __LINE__)
#define THCusparseCheck(...) \
  ::torchmend_compat::check_library((__VA_ARGS__), "cuSPARSE", __FILE__, __LINE__)
#define THCAssertSameGPU(condition) \
  if (!(condition)) throw std::runtime_error("the arguments are on different GPUs")

#define THCudaMalloc(state, ...) ::c10::cuda::CUDACachingAllocator::raw_alloc(__VA_ARGS__)
#define THCudaFree(state, ...) ::c10::cuda::CUDACachingAllocator::raw_delete(__VA_ARGS__)

#define THCState_getCurrentStream(state) ::c10::cuda::getCurrentCUDAStream().stream()
#define THCState_getCurrentStreamOnDevice(state, device) \
  ::c10::cuda::getCurrentCUDAStream(device).stream()
#define THCState_getNumDevices(state) static_cast<int>(::c10::cuda::device_count())

// These expand to names of <ATen/cuda/CUDAContext.h>, which the THC headers include.
#define THCState_getCurrentBlasHandle(state) ::at::cuda::getCurrentCUDABlasHandle()
#define THCState_getCurrentSparseHandle(state) ::at::cuda::getCurrentCUDASparseHandle()
#define THCState_getCurrentDeviceProperties(state) ::at::cuda::getCurrentDeviceProperties()
#define THCState_getDeviceProperties(state, device) ::at::cuda::getDeviceProperties(device)
