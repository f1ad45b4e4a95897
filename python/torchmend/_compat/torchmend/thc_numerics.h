// THC's arithmetic for any scalar type, for host and device code.
// Both names are macros, so that torchmend can withdraw one that the project defines itself.
#pragma once

#include <ATen/OpMathType.h>
#include <c10/macros/Macros.h>

#include <cassert>
#include <cmath>
#include <limits>

namespace torchmend_compat {

template <typename T>
struct Numerics {
  using Limits = std::numeric_limits<T>;
  using Wide = at::opmath_type<T>;  // float for the 16-bit types

  // Unlike std::numeric_limits, min() is the most negative value.
  static C10_HOST_DEVICE T min() { return Limits::lowest(); }
  static C10_HOST_DEVICE T max() { return Limits::max(); }
  static C10_HOST_DEVICE T lower_bound() {
    return Limits::has_infinity ? neg(Limits::infinity()) : min();
  }
  static C10_HOST_DEVICE T upper_bound() {
    return Limits::has_infinity ? Limits::infinity() : max();
  }

  static C10_HOST_DEVICE bool lt(T a, T b) { return a < b; }
  static C10_HOST_DEVICE bool le(T a, T b) { return a <= b; }
  static C10_HOST_DEVICE bool gt(T a, T b) { return a > b; }
  static C10_HOST_DEVICE bool ge(T a, T b) { return a >= b; }
  static C10_HOST_DEVICE bool eq(T a, T b) { return a == b; }
  static C10_HOST_DEVICE bool ne(T a, T b) { return a != b; }

  static C10_HOST_DEVICE T add(T a, T b) { return a + b; }
  static C10_HOST_DEVICE T sub(T a, T b) { return a - b; }
  static C10_HOST_DEVICE T mul(T a, T b) { return a * b; }
  static C10_HOST_DEVICE T div(T a, T b) { return a / b; }
  static C10_HOST_DEVICE T neg(T a) { return -a; }
  static C10_HOST_DEVICE T abs(T a) {
    return Limits::is_integer ? (a > T(0) ? a : neg(a)) : T(std::fabs(Wide(a)));
  }
  static C10_HOST_DEVICE T pow(T a, T b) {
    if (!Limits::is_integer) return std::pow(Wide(a), Wide(b));
    assert(ge(b, 0));
    // A double would round the larger powers.
    T power = 1;
    for (auto left = static_cast<long long>(b); left != 0; left /= 2, a = mul(a, a)) {
      if (left % 2 != 0) power = mul(power, a);
    }
    return power;
  }

  static C10_HOST_DEVICE T exp(T a) { return std::exp(Wide(a)); }
  static C10_HOST_DEVICE T log(T a) { return std::log(Wide(a)); }
  static C10_HOST_DEVICE T log1p(T a) { return std::log1p(Wide(a)); }
  static C10_HOST_DEVICE T sqrt(T a) { return std::sqrt(Wide(a)); }
  static C10_HOST_DEVICE T sin(T a) { return std::sin(Wide(a)); }
  static C10_HOST_DEVICE T cos(T a) { return std::cos(Wide(a)); }
  static C10_HOST_DEVICE T tanh(T a) { return std::tanh(Wide(a)); }
  static C10_HOST_DEVICE T floor(T a) { return std::floor(Wide(a)); }
  static C10_HOST_DEVICE T ceil(T a) { return std::ceil(Wide(a)); }
  static C10_HOST_DEVICE bool isnan(T a) { return std::isnan(static_cast<double>(a)); }
  static C10_HOST_DEVICE bool isinf(T a) { return std::isinf(static_cast<double>(a)); }
};

template <typename From, typename To>
struct Conversion {
  static C10_HOST_DEVICE To to(From value) { return static_cast<To>(value); }
};

}  // namespace torchmend_compat

#define THCNumerics ::torchmend_compat::Numerics
#define ScalarConvert ::torchmend_compat::Conversion
