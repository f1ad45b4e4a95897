#include <cuda_runtime.h>

#include "wkv.h"

#define SPELL(...) #__VA_ARGS__
#define EXPANDED(...) SPELL(__VA_ARGS__)

__global__ void wkv_kernel(float decay, float bonus, const float* k, const float* v, int steps,
                           float* y) {
  *y = wkv_scan(decay, bonus, k, v, steps);
}

KernelFacts kernel_facts() {
  int runtime = 0;
  cudaRuntimeGetVersion(&runtime);
  const int nvcc = __CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10;
  return {VALUE, __GNUC__, nvcc, runtime, EXPANDED(__CUDA_ARCH_LIST__)};
}

// Runs on the host, since these tests have no GPU.
float wkv_last(float decay, float bonus, const float* k, const float* v, int steps) {
  return wkv_scan(decay, bonus, k, v, steps);
}
