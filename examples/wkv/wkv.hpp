// The WKV recurrence of RWKV-4 for one channel of one sequence, shared by the CPU and CUDA paths.
//
// y[t] is a weighted mean of v[0..t]. The log-weight of v[t] is bonus + k[t], and that of an
// earlier v[i] is (t - 1 - i) * decay + k[i]. Every running sum is kept relative to its largest
// log-weight, so no exponential exceeds 1, however large k is.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define WKV_SHARED __host__ __device__ inline
#else
#define WKV_SHARED inline
#endif

// The longest sequence: the backward pass keeps two numbers a step on the stack.
#ifndef Tmax
#define Tmax 1024
#endif

namespace wkv {

// Has the layout of torch's and CUDA's bfloat16, and needs the headers of neither.
struct Bfloat16 {
  std::uint16_t bits;
};

WKV_SHARED float widen(float value) {
  return value;
}

WKV_SHARED float widen(Bfloat16 value) {
  const std::uint32_t bits = static_cast<std::uint32_t>(value.bits) << 16;
  float wide;
  memcpy(&wide, &bits, sizeof wide);
  return wide;
}

WKV_SHARED void store(float& target, float value) {
  target = value;
}

WKV_SHARED void store(Bfloat16& target, float value) {
  std::uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  const std::uint32_t nearest_even = bits + 0x7fffU + ((bits >> 16) & 1U);
  target.bits = static_cast<std::uint16_t>(is_nan ? 0x7fc0U : nearest_even >> 16);
}

// k and v are [batch, steps, channels]; decay and bonus are [channels].
// A lane is one channel of one sequence.
template <typename Element>
struct Inputs {
  int batch, steps, channels;
  const float *decay, *bonus;
  const Element *k, *v;

  WKV_SHARED int lanes() const { return batch * channels; }

  WKV_SHARED std::size_t index(int lane, int step) const {
    const auto sequence = static_cast<std::size_t>(lane / channels);
    return (sequence * steps + step) * channels + lane % channels;
  }
};

// decay and bonus hold one number a lane, for the caller to sum over the batch.
template <typename Element>
struct Gradients {
  const Element* y;
  float *decay, *bonus;
  Element *k, *v;
};

// Two sums at different scales are added after multiplying them by these factors.
struct Rescaling {
  float scale, first, second;
};

WKV_SHARED Rescaling to_common_scale(float first_scale, float second_scale) {
  const float scale = fmaxf(first_scale, second_scale);
  return {scale, expf(first_scale - scale), expf(second_scale - scale)};
}

constexpr float kEmptyScale = -1e38F;

// Calls emit(step, y, log of the sum of the weights) for each step in turn.
template <typename Element, typename Emit>
WKV_SHARED void scan(const Inputs<Element>& in, int lane, Emit emit) {
  const float decay = in.decay[lane % in.channels], bonus = in.bonus[lane % in.channels];
  float values = 0, weights = 0, scale = kEmptyScale;
  for (int step = 0; step < in.steps; ++step) {
    const float k = widen(in.k[in.index(lane, step)]), v = widen(in.v[in.index(lane, step)]);
    const Rescaling now = to_common_scale(scale, bonus + k);
    const float total = now.first * weights + now.second;
    emit(step, (now.first * values + now.second * v) / total, now.scale + logf(total));

    const Rescaling next = to_common_scale(scale + decay, k);
    values = next.first * values + next.second * v;
    weights = next.first * weights + next.second;
    scale = next.scale;
  }
}

template <typename Element>
WKV_SHARED void forward_lane(const Inputs<Element>& in, Element* y, int lane) {
  scan(in, lane, [&](int step, float mean, float) { store(y[in.index(lane, step)], mean); });
}

template <typename Element>
WKV_SHARED void backward_lane(const Inputs<Element>& in, const Gradients<Element>& grad, int lane) {
  float y[Tmax], log_total[Tmax];
  scan(in, lane, [&](int step, float mean, float log_sum) {
    y[step] = mean;
    log_total[step] = log_sum;
  });

  // Sums over the later steps t, each term weighted by exp(age * decay - log_total[t] - scale):
  // of dy[t], of dy[t] * y[t], and of both times the age, which is what decay multiplies.
  float later = 0, later_y = 0, aged = 0, aged_y = 0, scale = kEmptyScale;
  const float decay = in.decay[lane % in.channels], bonus = in.bonus[lane % in.channels];
  float decay_sum = 0, bonus_sum = 0;
  for (int step = in.steps - 1; step >= 0; --step) {
    const std::size_t at = in.index(lane, step);
    const float k = widen(in.k[at]), v = widen(in.v[at]), dy = widen(grad.y[at]);
    const float own = dy * expf(bonus + k - log_total[step]);
    const float reach = expf(k + scale);
    store(grad.v[at], own + reach * later);
    store(grad.k[at], own * (v - y[step]) + reach * (v * later - later_y));
    bonus_sum += own * (v - y[step]);
    decay_sum += reach * (v * aged - aged_y);

    const Rescaling next = to_common_scale(scale + decay, -log_total[step]);
    aged = next.first * (aged + later);
    aged_y = next.first * (aged_y + later_y);
    later = next.first * later + next.second * dy;
    later_y = next.first * later_y + next.second * dy * y[step];
    scale = next.scale;
  }
  grad.decay[lane] = decay_sum;
  grad.bonus[lane] = bonus_sum;
}

// Defined in wkv_cuda.cu, for float and Bfloat16. `stream` is a cudaStream_t.
template <typename Element>
void launch_forward(const Inputs<Element>& in, Element* y, void* stream);

template <typename Element>
void launch_backward(const Inputs<Element>& in, const Gradients<Element>& grad, void* stream);

}  // namespace wkv
