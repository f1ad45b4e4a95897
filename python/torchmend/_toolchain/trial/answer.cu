// The trial extension's CUDA source. The kernel is compiled but never launched, so needs no GPU.

#include <string>

__global__ void trial_kernel(int* value) {
  *value += 1;
}

int trial_answer() {
  return std::stoi("42");
}
