// Counter-based random numbers: each draw is a pure function of the seed, replica, stream, map and step. docs/random.md
// describes how those form the key and the counter.
#pragma once

#include "kernels/shared/math.hpp"

namespace gcmap::random {

constexpr u64 kBeforeStart = ~0UL;  // the `t` of the draws made when a system is initialised
constexpr u64 kCommonPair = ~0UL;   // the `pair` of noise that is common to all maps, which uses Pair::first

// One call of Philox gives a Block of random bits for a pair of maps. In each aligned group of 64 maps, maps i and i +
// 32 form a pair, because on the GPU the same lane of a warp handles both.
GCMAP_INLINE constexpr u64 pair_of(u64 i) { return (i >> 6) << 5 | (i & 31); }
GCMAP_INLINE constexpr bool is_second(u64 i) { return (i & 32) != 0; }

struct Pair {
  double first;
  double second;
};

struct Block {
  u64 first;
  u64 second;
};

constexpr u32 kRounds = 10;
constexpr u32 kLeftFactor = 0xd2511f53U;
constexpr u32 kRightFactor = 0xcd9e8d57U;
GCMAP_INLINE u32 low_key(u64 key, u32 round) { return u32(key) + round * 0x9e3779b9U; }
GCMAP_INLINE u32 high_key(u64 key, u32 round) { return u32(key >> 32) + round * 0xbb67ae85U; }

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Each u64 holds two of its 32-bit words, the low half first.
GCMAP_INLINE Block philox(u64 key, u64 counter_low, u64 counter_high) {
  u32 a = u32(counter_low);
  u32 b = u32(counter_low >> 32);
  u32 c = u32(counter_high);
  u32 d = u32(counter_high >> 32);
#ifdef __CUDACC_RTC__
#pragma unroll
#else
#pragma GCC unroll 10
#endif
  for (u32 round = 0; round < kRounds; ++round) {
    const u64 left = u64(a) * kLeftFactor;
    const u64 right = u64(c) * kRightFactor;
    a = u32(right >> 32) ^ b ^ low_key(key, round);
    b = u32(right);
    c = u32(left >> 32) ^ d ^ high_key(key, round);
    d = u32(left);
  }
  return {u64(b) << 32 | a, u64(d) << 32 | c};
}

GCMAP_INLINE u64 stream_key(u64 seed, u64 replica, u64 stream_id) { return philox(seed, replica, stream_id).first; }

namespace detail {

using namespace math::detail;

// Returns 1 + m / 2^52, where m is the top 52 bits.
GCMAP_INLINE double one_to_two(u64 bits) { return ieee::from_bits(kOneBits | bits >> 12); }

// Returns exactly (m + 1/2) / 2^52, with the same m. This is never 0 or 1.
GCMAP_INLINE double open_unit(u64 bits) { return one_to_two(bits) - (1.0 - 0x1p-53); }

// tan(pi (u - 1/2)) for u = open_unit(bits). For u < 1/4 and u > 3/4 it is computed as a cotangent, from the distance
// of u to 0 or 1, which stays accurate near the poles.
GCMAP_INLINE double cauchy_of(u64 bits) {
  const bool outer = i64(bits ^ bits << 1) >= 0;
  const double r = (open_unit(bits ^ (outer ? kSignBit : 0)) - 0.5) * (2 * kHalfPi);
  const double z = r * r;
  const double numerator = ieee::fma(r * z, tan_numerator(z), r);
  const double denominator = ieee::fma(z, tan_denominator(z), 1.0);
  return select(outer, -denominator, numerator) / select(outer, numerator, denominator);
}

}  // namespace detail

// Strictly between 0 and 1.
GCMAP_INLINE Pair uniform_from(Block block) {
  return {detail::open_unit(block.first), detail::open_unit(block.second)};
}

// The Box-Muller transform. The angle is a fixed-point fraction of a turn, so its top two bits give the quadrant and no
// argument reduction is needed.
GCMAP_INLINE Pair normal_from(Block block) {
  using namespace detail;
  const double radius = fast_path::sqrt(-2.0 * log_of(reduce_normal_for_log(open_unit(block.first), 0)));
  const u64 turn = block.second + (1UL << 61);
  const math::SinCos direction = sin_cos_of(turn >> 62, ieee::fma(one_to_two(turn << 2), kHalfPi, -1.5 * kHalfPi));
  return {radius * direction.cos, radius * direction.sin};
}

GCMAP_INLINE Pair cauchy_from(Block block) { return {detail::cauchy_of(block.first), detail::cauchy_of(block.second)}; }

GCMAP_INLINE Pair uniform(u64 key, u64 pair, u64 t) { return uniform_from(philox(key, pair, t)); }
GCMAP_INLINE Pair normal(u64 key, u64 pair, u64 t) { return normal_from(philox(key, pair, t)); }
GCMAP_INLINE Pair cauchy(u64 key, u64 pair, u64 t) { return cauchy_from(philox(key, pair, t)); }

}  // namespace gcmap::random
