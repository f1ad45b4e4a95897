// Warp intrinsics without _sync, which only a risky repair ports.
#include "expect.h"

__global__ void exchange(int* results) {
  const int lane = threadIdx.x;
  const int values[] = {__shfl(lane, 7),     __shfl_up(lane, 1),       __shfl_down(lane, 2, 16),
                        __shfl_xor(lane, 1), int(__ballot(lane == 3)), __any(lane == 3),
                        __all(lane == 3)};
  for (int i = 0; lane == 4 && i < 7; ++i) results[i] = values[i];
}

extern "C" const char* check() {
  return false_claims.c_str();
}

extern "C" const char* check_on_gpu() {
  int* results = nullptr;
  int seen[7] = {};
  cudaMalloc(&results, sizeof seen);
  exchange<<<1, 32>>>(results);
  cudaMemcpy(seen, results, sizeof seen, cudaMemcpyDeviceToHost);
  EXPECT(seen[0] == 7 && seen[1] == 3 && seen[2] == 6 && seen[3] == 5);
  EXPECT(seen[4] == 8 && seen[5] == 1 && seen[6] == 0);
  return false_claims.c_str();
}
