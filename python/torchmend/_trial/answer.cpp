#include <string>

int trial_answer() {
  return std::stoi("42");
}
