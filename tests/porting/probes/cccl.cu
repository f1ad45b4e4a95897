// The names of CUB and Thrust.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cub/iterator/constant_input_iterator.cuh>
#include <cub/iterator/counting_input_iterator.cuh>
#include <cub/iterator/discard_output_iterator.cuh>
#include <cub/iterator/transform_input_iterator.cuh>
#include <cub/thread/thread_operators.cuh>
#include <cub/util_math.cuh>
#include <cub/util_ptx.cuh>
#include <cub/util_type.cuh>

#include "probe.h"

#if IN_RELEASES(1201, 1209)
#include <thrust/functional.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/optional.h>

template <typename A, typename B>
static void probe_functors() {
  for (const A a : samples<A>()) {
    for (const B b : samples<B>()) {
      const auto pair = joined(a, b);
      show("functors " + pair, cub::Sum()(a, b), cub::Difference()(a, b), cub::Equality()(a, b),
           cub::Inequality()(a, b));
      if (b != 0 || !std::is_integral<decltype(a / b)>::value)
        show("Division " + pair, cub::Division()(a, b));
      show("Max " + pair, cub::Max()(a, b));
#if IN_RELEASES(1201, 1201)
      // In its last releases, an alias of cuda::minimum, it chose the other of two unordered
      // values.
      show("Min " + pair, cub::Min()(a, b));
#endif
      show("CUB_MAX and CUB_MIN " + pair, CUB_MAX(a, b), CUB_MIN(a, b));
    }
  }
}

// With torch's flags these types have no operators, so only their limits are shown.
template <typename T>
static void probe_limits() {
  show("FpLimits " + type_name<T>(), cub::FpLimits<T>::Max(), cub::FpLimits<T>::Lowest());
}

template <typename T>
static void probe_narrow_limits() {
  const T limits[] = {cub::FpLimits<T>::Max(), cub::FpLimits<T>::Lowest()};
  const auto* bytes = reinterpret_cast<const uint8_t*>(limits);
  show("FpLimits " + type_name<T>(), std::vector<uint8_t>(bytes, bytes + sizeof limits));
}

template <typename N, typename D>
static void probe_rounding() {
  for (const N n : samples<N>()) {
    for (const D d : {D(1), D(4), D(200)}) {
      show("rounding macros " + joined(n, d), CUB_QUOTIENT_CEILING(n, d),
           CUB_ROUND_UP_NEAREST(n, d), CUB_ROUND_UP_NEAREST(n, d + 1));
#ifdef RELEASE
      if (RELEASE == 1209 && n < 0) continue;  // that release rules it out
#endif
      show("DivideAndRoundUp " + joined(n, d), cub::DivideAndRoundUp(n, d));
    }
  }
}

struct Halve : public thrust::unary_function<int, float> {
  __host__ __device__ float operator()(int number) const { return number / 2.0F; }
};

// It says that it returns an int, and does not.
struct Untrue : public thrust::unary_function<int, int> {
  __host__ __device__ float operator()(int number) const { return number / 2.0F; }
};

struct Spread : thrust::binary_function<int, int, int> {
  __host__ __device__ int operator()(int a, int b) const { return b - a; }
};

template <typename Iterator>
static void show_walk(const std::string& label, Iterator start) {
  using Value = typename std::iterator_traits<Iterator>::value_type;
  auto moved = start;
  ++moved;
  moved += 2;
  show(label, type_name<Value>(), Value(*start), Value(start[3]), Value(*moved),
       Value(*(moved - 1)), int64_t(moved - start), start == moved, start + 0 != start);
  show(label + " gives", type_name<std::decay_t<decltype(*start)>>());
}

template <typename T>
static void probe_iterators() {
  for (const T start : {T(0), T(2.5), T(-7), T(100)}) {
    show_walk("counting " + text_of(start), cub::CountingInputIterator<T>(start));
    show_walk("constant " + text_of(start), cub::ConstantInputIterator<T>(start));
  }
  const int numbers[] = {1, 3, 5, 201};
  show_walk("transform to " + type_name<T>(),
            cub::TransformInputIterator<T, Halve, const int*>(numbers, Halve()));
}

static void probe_iterators() {
  probe_iterators<int>();
  probe_iterators<int64_t>();
  probe_iterators<float>();
  probe_iterators<double>();
  show("counting past the limit", cub::CountingInputIterator<uint8_t>(254)[3] + 0,
       cub::CountingInputIterator<unsigned>(~0U)[2] + 0);
  show("counting far", cub::CountingInputIterator<int64_t>(1)[1LL << 40] + 0,
       cub::CountingInputIterator<float>(0.5F)[(1 << 24) + 1] + 0);
  show("constant from another type", *cub::ConstantInputIterator<int>(2.75) + 0,
       *cub::ConstantInputIterator<double>(NAN) + 0);
  show("constant with an offset",
       int64_t(cub::ConstantInputIterator<int>(4, 5) - cub::ConstantInputIterator<int>(4)));
  cub::DiscardOutputIterator<> nowhere(3);
  nowhere[2] = 9;
  *nowhere = 0.5;
  show("discard", int64_t((nowhere + 2) - cub::DiscardOutputIterator<>()), nowhere + 1 == nowhere);
}

static void probe_thrust() {
  for (const double value : {0.0, -0.0, 2.75, -1e9}) {
    show("identity " + text_of(value), thrust::identity<int>()(value),
         thrust::identity<float>()(value), thrust::identity<bool>()(value),
         thrust::identity<>()(value));
  }
  const double reals[] = {0.5, 2.75};
  const int numbers[] = {1, 3};
  show("identity in an iterator",
       thrust::make_transform_iterator(reals, thrust::identity<int>())[1] + 0);
  show("bases", Spread()(2, 7), sizeof(Spread),
       thrust::make_transform_iterator(numbers, Halve())[1] + 0);
  show("a base with another result type",
       thrust::make_transform_iterator(numbers, Untrue())[1] + 0);
  const thrust::nullopt_t none = thrust::nullopt;
  const thrust::optional<float> values[] = {none, {}, 0.0F, NAN, thrust::make_optional(2)};
  for (const auto& a : values) {
    show("optional " + text_of(&a - values), a.has_value(), a.value_or(7.5), a == none, a < 1.0F,
         a >= 1.0F, stops([&] { static_cast<void>(a.value()); }));
    for (const auto& b : values)
      show("optionals " + joined(&a - values, &b - values), a == b, a != b, a<b, a <= b, a> b,
           a >= b);
  }
}

#if IN_RELEASES(1209, 1209)
// Their values need a GPU. Their types do not.
static void probe_device_types() {
  show("types of votes", type_name<decltype(cub::WARP_ANY(1, ~0U))>(),
       type_name<decltype(cub::WARP_ALL(1, ~0U))>(),
       type_name<decltype(cub::WARP_BALLOT(1, ~0U))>());
  show("types of lanes", type_name<decltype(cub::LaneId())>(), type_name<decltype(cub::WarpId())>(),
       type_name<decltype(cub::LaneMaskLt())>(), type_name<decltype(cub::LaneMaskLe())>(),
       type_name<decltype(cub::LaneMaskGt())>(), type_name<decltype(cub::LaneMaskGe())>());
}
#endif
#endif

static int overload(cub::Int2Type<0>) {
  return 10;
}
static int overload(cub::Int2Type<1>) {
  return 11;
}

static void probe() {
  show("Int2Type", overload(cub::Int2Type<false>()), overload(cub::Int2Type<sizeof(char)>()),
       int(cub::Int2Type<-3>::VALUE), cub::Int2Type<1 + 2>::VALUE * 2);
#if IN_RELEASES(1108, 1108)
  show("If", type_name<cub::If<false, int, const char>::Type>(),
       type_name<cub::If<true, void, char>::Type>());
  show("Equals", int(cub::Equals<int, int>::VALUE), int(cub::Equals<int, const int>::VALUE));
#endif
#if IN_RELEASES(1201, 1209)
  probe_functors<float, float>();
  probe_functors<double, float>();
  probe_functors<uint8_t, int8_t>();
  probe_functors<int, unsigned>();
  probe_functors<int64_t, float>();
  probe_limits<float>();
  probe_limits<double>();
  probe_narrow_limits<__half>();
  probe_narrow_limits<__nv_bfloat16>();
  probe_rounding<uint8_t, int>();
  probe_rounding<int16_t, int64_t>();
  probe_rounding<size_t, int>();
  probe_iterators();
  probe_thrust();
#endif
#if IN_RELEASES(1209, 1209)
  probe_device_types();
  probe_narrow_limits<__nv_fp8_e4m3>();
  probe_narrow_limits<__nv_fp8_e5m2>();
#endif
}
