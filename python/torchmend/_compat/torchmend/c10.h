// The stand-ins for the standard library that c10 dropped, and helpers that ATen renamed.
// They enter torch's namespaces by a using-directive. A qualified name follows one only if the
// namespace lacks the name, so a definition by torch or by the project always wins.
#pragma once

#include <torch/version.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <sstream>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#if __cplusplus >= 201703L
#include <string_view>
#include <variant>
#endif

#ifdef __CUDACC__
#define TORCHMEND_HOST_DEVICE __host__ __device__
#else
#define TORCHMEND_HOST_DEVICE
#endif

namespace torchmend_compat {

namespace c10_names {
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 202
using std::get;
using std::get_if;
using std::holds_alternative;
using std::monostate;
using std::visit;
#endif
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 203
using std::in_place;
using std::in_place_t;
#endif
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 211
using std::string_view;
#endif

template <typename Numbers = std::initializer_list<std::int64_t>>
std::int64_t prod_intlist(const Numbers& numbers) {
  std::int64_t product = 1;
  for (const auto number : numbers) product *= number;
  return product;
}

template <typename Numbers = std::initializer_list<std::int64_t>>
std::int64_t sum_intlist(const Numbers& numbers) {
  std::int64_t sum = 0;
  for (const auto number : numbers) sum += number;
  return sum;
}
}  // namespace c10_names

namespace guts_names {
using std::array;
using std::conditional_t;
using std::decay_t;
using std::enable_if_t;
using std::index_sequence;
using std::make_index_sequence;
using std::make_unique;
using std::max;
using std::min;
using std::remove_cv_t;
using std::remove_reference_t;
#if __cplusplus >= 201703L
using std::bool_constant;
using std::conjunction;
using std::disjunction;
using std::negation;
using std::void_t;
#endif

// The last argument makes this overload the better one wherever std::to_string takes the value.
template <typename Value>
auto text_of(const Value& value, int) -> decltype(std::to_string(value)) {
  return std::to_string(value);
}

template <typename Value>
std::string text_of(const Value& value, long) {
  std::ostringstream text;
  text << value;
  return text.str();
}

template <typename Value>
std::string to_string(const Value& value) {
  return ::torchmend_compat::guts_names::text_of(value, 0);
}
}  // namespace guts_names

namespace cuda_names {
template <typename Number>
TORCHMEND_HOST_DEVICE constexpr Number ATenCeilDiv(Number dividend, Number divisor) {
  return (dividend + divisor - 1) / divisor;
}
}  // namespace cuda_names

}  // namespace torchmend_compat

#undef TORCHMEND_HOST_DEVICE

namespace c10 {
using namespace ::torchmend_compat::c10_names;
namespace guts {
using namespace ::torchmend_compat::guts_names;
}
}  // namespace c10

namespace at {
namespace cuda {
using namespace ::torchmend_compat::cuda_names;
}
}  // namespace at
