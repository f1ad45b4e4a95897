// The processor that the core was built for, as tools and folders spell it.
#pragma once

#include <elf.h>

#include <string_view>

namespace torchmend {

#if defined(__aarch64__)
constexpr std::string_view kProcessor = "aarch64";
constexpr std::string_view kCondaPlatform = "linux-aarch64";
// A toolkit for a Jetson may name its target after the processor instead.
constexpr std::string_view kCudaTarget = "sbsa-linux";
constexpr int kElfMachine = EM_AARCH64;
#elif defined(__powerpc64__)
constexpr std::string_view kProcessor = "powerpc64le";
constexpr std::string_view kCondaPlatform = "linux-ppc64le";
constexpr std::string_view kCudaTarget = "ppc64le-linux";
constexpr int kElfMachine = EM_PPC64;
#else
constexpr std::string_view kProcessor = "x86_64";
constexpr std::string_view kCondaPlatform = "linux-64";
constexpr std::string_view kCudaTarget = "x86_64-linux";
constexpr int kElfMachine = EM_X86_64;
#endif

}  // namespace torchmend
