#include "wkv.h"

KernelFacts kernel_facts() {
  return {VALUE, __GNUC__, 0, 0, ""};
}

float wkv_last(float decay, float bonus, const float* k, const float* v, int steps) {
  return wkv_scan(decay, bonus, k, v, steps);
}
