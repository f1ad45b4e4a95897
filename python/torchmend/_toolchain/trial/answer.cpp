// The trial extension's second source without CUDA. It calls into libstdc++ to test that too.

#include <string>

int trial_answer() {
  return std::stoi("42");
}
