// One thread a lane. This file includes nothing of torch, so it compiles in seconds.
#include <cuda_runtime.h>

#include "wkv.hpp"

namespace wkv {
namespace {

constexpr int kThreads = 32;

int blocks_for(int lanes) {
  return (lanes + kThreads - 1) / kThreads;
}

template <typename Element>
__global__ void forward_kernel(Inputs<Element> in, Element* y) {
  const int lane = blockIdx.x * kThreads + threadIdx.x;
  if (lane < in.lanes()) forward_lane(in, y, lane);
}

template <typename Element>
__global__ void backward_kernel(Inputs<Element> in, Gradients<Element> grad) {
  const int lane = blockIdx.x * kThreads + threadIdx.x;
  if (lane < in.lanes()) backward_lane(in, grad, lane);
}

}  // namespace

template <typename Element>
void launch_forward(const Inputs<Element>& in, Element* y, void* stream) {
  const auto queue = static_cast<cudaStream_t>(stream);
  forward_kernel<<<blocks_for(in.lanes()), kThreads, 0, queue>>>(in, y);
}

template <typename Element>
void launch_backward(const Inputs<Element>& in, const Gradients<Element>& grad, void* stream) {
  const auto queue = static_cast<cudaStream_t>(stream);
  backward_kernel<<<blocks_for(in.lanes()), kThreads, 0, queue>>>(in, grad);
}

template void launch_forward(const Inputs<float>&, float*, void*);
template void launch_forward(const Inputs<Bfloat16>&, Bfloat16*, void*);
template void launch_backward(const Inputs<float>&, const Gradients<float>&, void*);
template void launch_backward(const Inputs<Bfloat16>&, const Gradients<Bfloat16>&, void*);

}  // namespace wkv
