// The functors and vocabulary types that Thrust 3.0, in CUDA 13, removed.
// They enter namespace thrust by a using-directive. A qualified name follows one only if the
// namespace lacks the name, so a definition by Thrust or by the project always wins.
#pragma once

#include <cuda/std/optional>

namespace torchmend_compat {
namespace thrust_names {

template <typename Argument, typename Result>
struct unary_function {
  using argument_type = Argument;
  using result_type = Result;
};

template <typename First, typename Second, typename Result>
struct binary_function {
  using first_argument_type = First;
  using second_argument_type = Second;
  using result_type = Result;
};

// Unlike cuda::std::identity, it converts its argument to T.
template <typename T = void>
struct identity : unary_function<T, T> {
  __host__ __device__ T operator()(const T& value) const { return value; }
};

template <>
struct identity<void> {
  template <typename T>
  __host__ __device__ T&& operator()(T&& value) const {
    return static_cast<T&&>(value);
  }
};

using ::cuda::std::make_optional;
using ::cuda::std::nullopt;
using ::cuda::std::nullopt_t;
using ::cuda::std::optional;

}  // namespace thrust_names
}  // namespace torchmend_compat

namespace thrust {
using namespace ::torchmend_compat::thrust_names;
}
