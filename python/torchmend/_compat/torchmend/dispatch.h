// Lets the AT_DISPATCH macros take `tensor.type()` again, and gives back the ones that were
// removed. It includes no code, so macros that a source sets before its own includes still take
// effect.
#pragma once

// Every dispatch macro passes its first argument through this function. Where torch still has an
// overload of its own, that one is no template and wins.
namespace detail {
template <typename Type>
auto scalar_type(const Type& type) -> decltype(type.scalarType()) {
  return type.scalarType();
}
}  // namespace detail

#include <torch/version.h>

#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 206
#define AT_DISPATCH_ALL_TYPES_AND_HALF(...) AT_DISPATCH_ALL_TYPES_AND(::at::kHalf, __VA_ARGS__)
#endif

#define AT_DISPATCH_ALL_TYPES_AND_HALF_AND_COMPLEX(...) \
  AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND(::at::kHalf, __VA_ARGS__)

// Projects built dispatch macros of their own from this one.
#define AT_PRIVATE_CASE_TYPE(dtype, type, ...) \
  case dtype: {                                \
    using scalar_t = type;                     \
    return __VA_ARGS__();                      \
  }
