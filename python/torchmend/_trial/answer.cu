#include <string>

__global__ void trial_kernel(int* value) {
  *value += 1;
}

int trial_answer() {
  return std::stoi("42");
}
