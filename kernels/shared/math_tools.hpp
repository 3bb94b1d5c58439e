// Building blocks of the elementary functions: bit manipulation, polynomials and double-double arithmetic.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap::math::detail {

constexpr u64 kSignBit = 1UL << 63;
constexpr u64 kExponentUnit = 1UL << 52;
constexpr i64 kOneBits = 0x3ffL << 52;
constexpr i64 kInfinityBits = 0x7ffL << 52;
// Adding this to a number of magnitude below 2^51 rounds it to an integer, which the low bits of the sum then hold.
constexpr double kRounder = 0x1.8p52;

// The bits of |x| as an integer. These compare in the same order as |x|, with NaN above infinity.
GCMAP_INLINE i64 magnitude(double x) { return i64(ieee::to_bits(x) & ~kSignBit); }
GCMAP_INLINE bool is_nan(double x) { return magnitude(x) > kInfinityBits; }
GCMAP_INLINE bool has_sign_bit(double x) { return i64(ieee::to_bits(x)) < 0; }

// -x if the top bit of `bits` is set, else x.
GCMAP_INLINE double flip_sign(double x, u64 bits) { return ieee::from_bits(ieee::to_bits(x) ^ (bits & kSignBit)); }

// |size| with the sign of x.
GCMAP_INLINE double with_sign_of(double x, double size) { return flip_sign(ieee::abs(size), ieee::to_bits(x)); }

// `condition ? a : b` without a branch. The CPU version uses a bit mask, because GCC compiles some chains of `?:` to
// branches and then cannot vectorise the loop.
GCMAP_INLINE double select(bool condition, double a, double b) {
#ifdef __CUDACC_RTC__
  return condition ? a : b;
#else
  const u64 mask = 0 - u64(condition);
  return ieee::from_bits((ieee::to_bits(a) & mask) | (ieee::to_bits(b) & ~mask));
#endif
}

// Clamps x to [-limit, limit]. NaN is returned unchanged.
GCMAP_INLINE double clamp(double x, double limit) {
  return select((magnitude(x) > magnitude(limit)) & !is_nan(x), flip_sign(limit, ieee::to_bits(x)), x);
}

// Evaluates a polynomial by Horner's rule. The coefficients are given from the lowest power up.
template <class... Higher>
GCMAP_INLINE double polynomial([[maybe_unused]] double x, double lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return lowest;
  } else {
    return ieee::fma(polynomial(x, higher...), x, lowest);
  }
}

// A double-double number (Dekker, 1971): the unevaluated sum high + low, with about twice the precision of a double.
struct DoubleDouble {
  double high;
  double low;
};

// Dekker's Fast2Sum. The result is exact if `large` is 0 or a multiple of the ulp of `small`.
GCMAP_INLINE DoubleDouble dd_sum(double large, double small) {
  const double high = large + small;
  return {high, (large - high) + small};
}

GCMAP_INLINE DoubleDouble dd_product(double a, double b) {
  const double high = a * b;
  return {high, ieee::fma(a, b, -high)};
}

// a * b + c. It requires |a * b| < |c|.
GCMAP_INLINE DoubleDouble dd_fma(double a, double b, double c) {
  const double high = ieee::fma(a, b, c);
  return {high, ieee::fma(a, b, c - high)};
}

GCMAP_INLINE DoubleDouble dd_quotient(DoubleDouble a, DoubleDouble b) {
  const double inverse = 1.0 / b.high;
  const double high = a.high * inverse;
  return {high, inverse * ieee::fma(-high, b.low, ieee::fma(-high, b.high, a.high) + a.low)};
}

}  // namespace gcmap::math::detail
