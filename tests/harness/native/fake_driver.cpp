// The few calls of libcuda.so.1 that describe GPUs. A -D option lists their capabilities.
#include <cstdio>
#include <cstdlib>
#include <iterator>

#ifndef GPU_CAPABILITY
#define GPU_CAPABILITY 80
#endif
#ifndef DRIVER_VERSION
#define DRIVER_VERSION 13020
#endif

namespace {

constexpr int kSuccess = 0, kInvalidValue = 1, kNoDevice = 100;
constexpr int kCapabilityMajor = 75, kCapabilityMinor = 76;

// NOLINTNEXTLINE(modernize-avoid-c-arrays): its length comes from the option
constexpr int kCapabilities[] = {GPU_CAPABILITY};
constexpr int kCount = std::size(kCapabilities);

// The device at this place in CUDA_VISIBLE_DEVICES, or -1. The list ends at its first bad entry.
int visible_device(int ordinal) {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return ordinal < kCount ? ordinal : -1;
  for (char* end = nullptr;; list = *end == ',' ? end + 1 : end) {
    const auto device = std::strtol(list, &end, 10);
    if (end == list || device < 0 || device >= kCount) return -1;
    if (ordinal-- == 0) return static_cast<int>(device);
  }
}

int answer(int* target, int value) {
  *target = value;
  return kSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned /*flags*/) {
  return visible_device(0) >= 0 ? kSuccess : kNoDevice;
}

int cuDriverGetVersion(int* version) {
  return answer(version, DRIVER_VERSION);
}

int cuDeviceGetCount(int* count) {
  int visible = 0;
  while (visible_device(visible) >= 0) ++visible;
  return answer(count, visible);
}

int cuDeviceGet(int* device, int ordinal) {
  return answer(device, visible_device(ordinal));
}

int cuDeviceGetName(char* name, int size, int /*device*/) {
  std::snprintf(name, size, "Fake GPU");
  return kSuccess;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  if (attribute == kCapabilityMajor) return answer(value, kCapabilities[device] / 10);
  if (attribute == kCapabilityMinor) return answer(value, kCapabilities[device] % 10);
  return kInvalidValue;
}
}
// NOLINTEND(readability-identifier-naming)
