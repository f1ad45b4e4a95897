// A one-channel WKV on no library's headers, so that it builds in a second or two.
#pragma once

#include <math.h>

#ifdef __CUDACC__
#define WKV_SHARED __host__ __device__
#else
#define WKV_SHARED
#endif

// Tests set this with -DVALUE=N, to tell one build from another.
#ifndef VALUE
#define VALUE 0
#endif

// How the kernel's file was built.
struct KernelFacts {
  int value, gcc, nvcc, runtime;
  const char* architectures;
};

KernelFacts kernel_facts();

// The output at the last step.
float wkv_last(float decay, float bonus, const float* k, const float* v, int steps);

WKV_SHARED inline float wkv_scan(float decay, float bonus, const float* k, const float* v,
                                 int steps) {
  float values = 0, weights = 0;
  for (int step = 0; step + 1 < steps; ++step) {
    values = values * expf(decay) + expf(k[step]) * v[step];
    weights = weights * expf(decay) + expf(k[step]);
  }
  const float own = expf(bonus + k[steps - 1]);
  return (values + own * v[steps - 1]) / (weights + own);
}
