// A recurrence in bf16. It includes nothing of torch.
#include <cuda_bf16.h>

__global__ void decay_kernel(const __nv_bfloat16* in, __nv_bfloat16* out, int steps) {
  float state = 0;
#pragma unroll 4
  for (int step = 0; step < steps; ++step) {
    const int i = step * HEAD_SIZE + threadIdx.x;
    state = state * 0.5f + __bfloat162float(in[i]);
    out[i] = __float2bfloat16_rn(state);
  }
}

void decay_launch(const __nv_bfloat16* in, __nv_bfloat16* out, int steps) {
  decay_kernel<<<1, HEAD_SIZE>>>(in, out, steps);
}
