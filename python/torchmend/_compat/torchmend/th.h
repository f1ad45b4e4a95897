// The checks, allocation and constants of TH, the C library that torch's CPU code once stood on.
// Every name is a macro, so that torchmend can withdraw one that the project defines itself.
#pragma once

#include <c10/core/impl/alloc_cpu.h>
#include <c10/util/Exception.h>

#include <cfloat>
#include <cstdarg>
#include <cstdio>
#include <string>

namespace torchmend_compat {

// TH's messages are printf formats, where TORCH_CHECK joins its arguments.
inline std::string printed(const char* format, ...) {
  char text[2048];
  va_list values;
  va_start(values, format);
  std::vsnprintf(text, sizeof text, format, values);
  va_end(values);
  return text;
}

}  // namespace torchmend_compat

#define THError(...) TORCH_CHECK(false, ::torchmend_compat::printed(__VA_ARGS__))
#define THArgCheck(condition, position, ...)                  \
  TORCH_CHECK(condition, "invalid argument ", position, ": ", \
              ::torchmend_compat::printed(__VA_ARGS__))
#define THAssert(condition) TORCH_CHECK(condition, "assertion failed: " #condition)
#define THAssertMsg(condition, ...) TORCH_CHECK(condition, ::torchmend_compat::printed(__VA_ARGS__))

#define THAlloc(bytes) ::c10::alloc_cpu(bytes)
#define THFree(pointer) ::c10::free_cpu(pointer)

#define THMin(a, b) ((a) < (b) ? (a) : (b))
#define THMax(a, b) ((a) > (b) ? (a) : (b))
#define TH_INDEX_BASE 0
#define THHalf ::c10::Half
