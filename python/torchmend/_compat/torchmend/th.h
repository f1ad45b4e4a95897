// The checks, allocation and constants of TH, the C library that torch's CPU code once stood on.
// Every name is a macro, so that torchmend can withdraw one that the project defines itself.
#pragma once

#include <c10/core/impl/alloc_cpu.h>
#include <c10/util/Exception.h>

#include <cfloat>
#include <cstdarg>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace torchmend_compat {

// TH's messages are printf formats, and its errors are no c10::Error.
[[noreturn]] inline void fail(const std::string& start, const char* format, ...) {
  char text[2048];
  va_list values;
  va_start(values, format);
  std::vsnprintf(text, sizeof text, format, values);
  va_end(values);
  throw std::runtime_error(start + text);
}

}  // namespace torchmend_compat

#define THError(...) ::torchmend_compat::fail("", __VA_ARGS__)
#define THArgCheck(condition, position, ...)                                                     \
  ((condition) ? void()                                                                          \
               : ::torchmend_compat::fail("invalid argument " + std::to_string(position) + ": ", \
                                          __VA_ARGS__))
#define THAssertMsg(condition, ...) \
  ((condition) ? void()             \
               : ::torchmend_compat::fail("assertion `" #condition "` failed. ", __VA_ARGS__))
#define THAssert(condition) \
  ((condition) ? void() : ::torchmend_compat::fail("assertion `" #condition "` failed", ""))

#define THAlloc(bytes) ::c10::alloc_cpu(bytes)
#define THFree(pointer) ::c10::free_cpu(pointer)

#define THMin(a, b) ((a) < (b) ? (a) : (b))
#define THMax(a, b) ((a) > (b) ? (a) : (b))
#define TH_INDEX_BASE 0
#define THHalf ::c10::Half
