// The few calls of libcuda.so.1 that describe a GPU. It has one, set through -D options.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#ifndef GPU_CAPABILITY
#define GPU_CAPABILITY 80
#endif
#ifndef DRIVER_VERSION
#define DRIVER_VERSION 13020
#endif

namespace {

constexpr int kSuccess = 0, kInvalidValue = 1, kNoDevice = 100;
constexpr int kCapabilityMajor = 75, kCapabilityMinor = 76;

bool is_visible() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible == nullptr || std::strcmp(visible, "0") == 0;
}

int answer(int* target, int value) {
  *target = value;
  return kSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned /*flags*/) {
  return is_visible() ? kSuccess : kNoDevice;
}

int cuDriverGetVersion(int* version) {
  return answer(version, DRIVER_VERSION);
}

int cuDeviceGetCount(int* count) {
  return answer(count, is_visible() ? 1 : 0);
}

int cuDeviceGet(int* device, int ordinal) {
  return answer(device, ordinal);
}

int cuDeviceGetName(char* name, int size, int /*device*/) {
  std::snprintf(name, size, "Fake GPU");
  return kSuccess;
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  if (attribute == kCapabilityMajor) return answer(value, GPU_CAPABILITY / 10);
  if (attribute == kCapabilityMinor) return answer(value, GPU_CAPABILITY % 10);
  return kInvalidValue;
}
}
// NOLINTEND(readability-identifier-naming)
