// What CUDA 13 took out of its runtime API.
#pragma once

#include <cuda_runtime_api.h>

#include <cstring>

#if CUDART_VERSION >= 13000
#define cudaThreadSynchronize cudaDeviceSynchronize
#define cudaThreadExit cudaDeviceReset
#define cudaThreadSetLimit cudaDeviceSetLimit
#define cudaThreadGetLimit cudaDeviceGetLimit
#define cudaThreadSetCacheConfig cudaDeviceSetCacheConfig
#define cudaThreadGetCacheConfig cudaDeviceGetCacheConfig
#endif

namespace torchmend_compat {

// No header can add a member to cudaDeviceProp, so the private copy of a source calls this for
// one that was removed. The properties do not say which device they describe, but its UUID does.
inline int device_attribute(const cudaDeviceProp& properties, cudaDeviceAttr attribute) {
  int count = 0;
  int value = 0;
  cudaGetDeviceCount(&count);
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp other;
    if (count == 1 || (cudaGetDeviceProperties(&other, device) == cudaSuccess &&
                       std::memcmp(&other.uuid, &properties.uuid, sizeof other.uuid) == 0)) {
      cudaDeviceGetAttribute(&value, attribute, device);
      break;
    }
  }
  return value;
}

}  // namespace torchmend_compat
