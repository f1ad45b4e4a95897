// THC's view of a tensor.
#include <THC/THCDeviceTensor.cuh>
#include <THC/THCDeviceTensorUtils.cuh>

#include "expect.h"

using Matrix = THCDeviceTensor<float, 2, int, RestrictPtrTraits>;

__host__ __device__ void mix(Matrix matrix) {
  matrix[0][1] = matrix[1][0];
  matrix[1][1] += matrix[1][2] * 2;
  *&matrix[0][0] = 7;
}

__global__ void mix_on_device(Matrix matrix) {
  mix(matrix);
}

extern "C" const char* check() {
  float values[] = {0, 1, 2, 3, 4, 5};
  const int sizes[] = {2, 3};
  const Matrix matrix(values, sizes);
  EXPECT(matrix.getSize(1) == 3 && matrix.getStride(0) == 3 && matrix.numElements() == 6);
  EXPECT(matrix.isContiguous() && matrix[1].data() == values + 3);
  mix(matrix);
  EXPECT(values[0] == 7 && values[1] == 3 && values[4] == 14);

  const int flipped[] = {3, 2};
  const int strides[] = {1, 3};
  const THCDeviceTensor<float, 2> transposed(values, flipped, strides);
  EXPECT(transposed[2][1] == 5 && transposed[0][1].ldg() == 3 && !transposed.isContiguous());
  EXPECT(Matrix().getStride(0) == 1 && Matrix().numElements() == 0);
  EXPECT(THCDeviceTensor<float, 1, unsigned>().getSize(0) - 1 < 0);
  return false_claims.c_str();
}

extern "C" const char* check_on_gpu() {
  float values[] = {0, 1, 2, 3, 4, 5};
  const int sizes[] = {2, 3};
  float* memory = nullptr;
  cudaMalloc(&memory, sizeof values);
  cudaMemcpy(memory, values, sizeof values, cudaMemcpyHostToDevice);
  mix_on_device<<<1, 1>>>(Matrix(memory, sizes));
  cudaMemcpy(values, memory, sizeof values, cudaMemcpyDeviceToHost);
  EXPECT(values[0] == 7 && values[1] == 3 && values[2] == 2 && values[4] == 14);
  return false_claims.c_str();
}
