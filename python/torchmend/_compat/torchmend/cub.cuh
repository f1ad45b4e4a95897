// The functors, traits and thread helpers that CUB 3.0, in CUDA 13, removed.
// They enter namespace cub by a using-directive. A qualified name follows one only if the
// namespace lacks the name, so a definition by CUB or by the project always wins.
#pragma once

#include <cuda/std/limits>
#include <type_traits>

namespace torchmend_compat {
namespace cub_names {

struct Sum {
  template <typename A, typename B>
  __host__ __device__ auto operator()(const A& a, const B& b) const {
    return a + b;
  }
};

struct Difference {
  template <typename A, typename B>
  __host__ __device__ auto operator()(const A& a, const B& b) const {
    return a - b;
  }
};

struct Division {
  template <typename A, typename B>
  __host__ __device__ auto operator()(const A& a, const B& b) const {
    return a / b;
  }
};

struct Max {
  template <typename A, typename B>
  __host__ __device__ std::common_type_t<A, B> operator()(const A& a, const B& b) const {
    return b > a ? b : a;
  }
};

struct Min {
  template <typename A, typename B>
  __host__ __device__ std::common_type_t<A, B> operator()(const A& a, const B& b) const {
    return b < a ? b : a;
  }
};

struct Equality {
  template <typename A, typename B>
  __host__ __device__ bool operator()(const A& a, const B& b) const {
    return a == b;
  }
};

struct Inequality {
  template <typename A, typename B>
  __host__ __device__ bool operator()(const A& a, const B& b) const {
    return a != b;
  }
};

template <int N>
struct Int2Type {
  enum { VALUE = N };
};

template <bool Condition, typename Then, typename Else>
struct If {
  using Type = std::conditional_t<Condition, Then, Else>;
};

template <typename A, typename B>
struct Equals {
  enum { VALUE = std::is_same<A, B>::value, NEGATE = !std::is_same<A, B>::value };
};

template <typename T>
struct FpLimits {
  // Unlike the standard library's, these limits know CUDA's 16-bit and 8-bit types.
  using Limits = ::cuda::std::numeric_limits<T>;
  static_assert(Limits::is_specialized, "cub::FpLimits has no limits for this type");
  static __host__ __device__ T Max() { return Limits::max(); }
  static __host__ __device__ T Lowest() { return Limits::lowest(); }
};

template <typename N, typename D>
__host__ __device__ constexpr N DivideAndRoundUp(N dividend, D divisor) {
  return static_cast<N>(dividend / divisor + (dividend % divisor == 0 ? 0 : 1));
}

#ifdef __CUDACC__
__device__ inline void CTA_SYNC() {
  __syncthreads();
}
__device__ inline void WARP_SYNC(unsigned mask) {
  __syncwarp(mask);
}
__device__ inline int WARP_ANY(int predicate, unsigned mask) {
  return __any_sync(mask, predicate);
}
__device__ inline int WARP_ALL(int predicate, unsigned mask) {
  return __all_sync(mask, predicate);
}
__device__ inline int WARP_BALLOT(int predicate, unsigned mask) {
  return __ballot_sync(mask, predicate);
}

__device__ inline unsigned LaneId() {
  unsigned value;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(value));
  return value;
}

__device__ inline unsigned WarpId() {
  unsigned value;
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(value));
  return value;
}

__device__ inline unsigned LaneMaskLt() {
  unsigned value;
  asm volatile("mov.u32 %0, %%lanemask_lt;" : "=r"(value));
  return value;
}

__device__ inline unsigned LaneMaskLe() {
  unsigned value;
  asm volatile("mov.u32 %0, %%lanemask_le;" : "=r"(value));
  return value;
}

__device__ inline unsigned LaneMaskGt() {
  unsigned value;
  asm volatile("mov.u32 %0, %%lanemask_gt;" : "=r"(value));
  return value;
}

__device__ inline unsigned LaneMaskGe() {
  unsigned value;
  asm volatile("mov.u32 %0, %%lanemask_ge;" : "=r"(value));
  return value;
}

#endif

}  // namespace cub_names
}  // namespace torchmend_compat

namespace cub {
using namespace ::torchmend_compat::cub_names;
}

#if __CUDACC_VER_MAJOR__ >= 13
#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))
#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))
#define CUB_QUOTIENT_CEILING(a, b) (((a) + (b) - 1) / (b))
// CUB left the last `b` without parentheses, which shows when it is a sum.
#define CUB_ROUND_UP_NEAREST(a, b) ((((a) + (b) - 1) / (b)) * b)
#endif
