// One of CUB's algorithms for a whole device. It includes nothing of torch.
#include <cub/device/device_scan.cuh>

size_t prefix_sum_launch(void* space, size_t bytes, const float* in, float* out, int count) {
  cub::DeviceScan::InclusiveSum(space, bytes, in, out, count);
  return bytes;
}
