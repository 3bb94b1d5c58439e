// exp, expm1, log, log1p, tanh and pow.
#pragma once

#include "kernels/shared/fast_path.hpp"
#include "kernels/shared/math_tools.hpp"

namespace gcmap::math {
namespace detail {

constexpr double kLn2 = 0x1.62e42fefa39efp-1;
constexpr double kLn2Low = 0x1.abc9e3b39803fp-56;
constexpr double kExpLimit = 1024;  // arguments are clamped to this, well past where exp overflows or underflows

// The Cody-Waite argument reduction for exp: x = count * kLn2 + rest exactly, with |rest| <= ln(2) / 2.
struct ExpArgument {
  double count;
  u64 bits;  // holds `count` as an integer in its low bits
  double rest;
};

GCMAP_INLINE ExpArgument reduce_for_exp(double x) {
  const double rounded = ieee::fma(x, 0x1.71547652b82fep+0, kRounder);
  const double count = rounded - kRounder;
  return {count, ieee::to_bits(rounded), ieee::fma(count, -kLn2, x)};
}

// 2^exponent. Only the low 12 bits of `exponent` are used, as a signed number.
GCMAP_INLINE double power_of_two(u64 exponent) { return ieee::from_bits((exponent + 1023) << 52); }

// x * 2^exponent. The factor is applied in two halves, each within the range of a double, so that the result overflows
// or underflows correctly without a special case and is rounded only once.
GCMAP_INLINE double times_power_of_two(double x, u64 exponent) {
  const u64 half = exponent >> 1;
  return x * power_of_two(half) * power_of_two(exponent - half);
}

// (exp(r) - 1 - r) / r^2
GCMAP_INLINE double exp_tail(double r) {
  return polynomial(r, 0x1.0000000000003p-1, 0x1.555555555555bp-3, 0x1.5555555552aadp-5, 0x1.111111110ebbep-7,
                    0x1.6c16c17d338e6p-10, 0x1.a01a01b44880ep-13, 0x1.a019abaf05205p-16, 0x1.71dded4d40e72p-19,
                    0x1.289e2a04ec92dp-22, 0x1.af71c55f75a7bp-26);
}

// exp(x) / 2^shift, which may be finite where exp(x) is not.
GCMAP_INLINE double scaled_exp(double x, u64 shift) {
  const ExpArgument split = reduce_for_exp(clamp(x, kExpLimit));
  const double r = ieee::fma(split.count, -kLn2Low, split.rest);
  return times_power_of_two(polynomial(r, 1.0, 1.0, exp_tail(r)), split.bits - shift);
}

// (exp(x) - 1) / 2^shift, without cancellation near 0. exp(x) / 2^shift must be a normal number below 2^1023.
GCMAP_INLINE double scaled_expm1(double x, u64 shift) {
  const ExpArgument split = reduce_for_exp(x);
  const double low = split.count * -kLn2Low;
  const double r = split.rest + low;
  const double scale = power_of_two(split.bits - shift);
  const double linear = ieee::fma(scale, split.rest, scale - power_of_two(0 - shift));
  return ieee::fma(scale, ieee::fma(r * r, exp_tail(r), low), linear);
}

// Both expm1 and sinh overflow below this argument.
constexpr double kExpm1Limit = 711;

// A shift that keeps scaled_expm1 finite up to kExpm1Limit. It is 0 for a small x, whose result may be subnormal.
GCMAP_INLINE u64 shift_for_expm1(double x) { return i64(ieee::to_bits(x)) > kOneBits ? 4 : 0; }

// The argument reduction for log: x = 2^exponent * (1 + rest), with 1 + rest between sqrt(1/2) and sqrt(2).
struct LogArgument {
  double exponent;
  double rest;
};

// Reduces x * 2^-shift. x must be positive and normal.
GCMAP_INLINE LogArgument reduce_normal_for_log(double x, u64 shift) {
  constexpr u64 kRootOfHalf = 0x3fe6a09eUL << 32;
  const u64 biased = (ieee::to_bits(x) + (kOneBits - kRootOfHalf)) >> 52;
  return {ieee::from_bits(ieee::to_bits(kRounder) + (biased + 64 - shift)) - (kRounder + 1023 + 64),
          ieee::from_bits(ieee::to_bits(x) - (biased << 52) + kOneBits) - 1.0};
}

GCMAP_INLINE LogArgument reduce_for_log(double x) {
  const bool subnormal = magnitude(x) < i64(kExponentUnit);
  return reduce_normal_for_log(select(subnormal, x * 0x1p54, x), subnormal ? 54 : 0);
}

// With f = x.rest and s = f / (2 + f), this uses the series of log(1 + f) = 2 atanh(s), and the identity 2 s = f - s f.
GCMAP_INLINE double log_of(LogArgument x) {
  const double s = fast_path::quotient(x.rest, 2.0 + x.rest);
  const double z = s * s;
  const double tail =
      polynomial(z, 0x1.5555555555592p-1, 0x1.999999997ff06p-2, 0x1.24924941e3277p-2, 0x1.c71c52125d43fp-3,
                 0x1.74663d68391a3p-3, 0x1.39a1daa4982fcp-3, 0x1.2f0458b1169bap-3);
  return ieee::fma(x.exponent, kLn2, ieee::fma(s, ieee::fma(z, tail, -x.rest), x.rest));
}

// The same series in double-double arithmetic, accurate to 64 bits, because pow magnifies the relative error of the
// logarithm by up to 745, the largest |y log(x)| that gives a finite, non-zero power.
GCMAP_INLINE DoubleDouble dd_log_of(LogArgument x) {
  constexpr DoubleDouble kTwoThirds{0x1.5555555555555p-1, 0x1.5555555555555p-55};
  const DoubleDouble s = dd_quotient({x.rest, -0.0}, dd_sum(2.0, x.rest));
  const DoubleDouble z = dd_product(s.high, s.high);
  const DoubleDouble cube = dd_product(z.high, s.high);
  const DoubleDouble factor =
      dd_fma(z.high,
             polynomial(z.high, 0x1.9999999999996p-2, 0x1.2492492492f51p-2, 0x1.c71c71c5968c7p-3, 0x1.745d182959c51p-3,
                        0x1.3b1364c7f9c8fp-3, 0x1.11206f6f86491p-3, 0x1.de3d64268238fp-4, 0x1.eac6345c5163dp-4),
             kTwoThirds.high);
  const DoubleDouble series = dd_fma(cube.high, factor.high, 2.0 * s.high);
  const DoubleDouble whole = dd_product(x.exponent, kLn2);
  const DoubleDouble sum = dd_sum(whole.high, series.high);

  double low = ieee::fma(x.exponent, kLn2Low, whole.low) + (sum.low + series.low);
  low = ieee::fma(cube.high, factor.low + kTwoThirds.low, low);
  low = ieee::fma(ieee::fma(z.low, s.high, cube.low), factor.high, low);
  low = ieee::fma(s.low, polynomial(z.high, 2.0, 2.0, 2.0), low);
  return dd_sum(sum.high, low);
}

GCMAP_INLINE bool is_positive_and_finite(double x) {
  return (i64(ieee::to_bits(x)) > 0) & (i64(ieee::to_bits(x)) < kInfinityBits);
}

// log(x) for an x that is zero, negative, infinite or NaN.
GCMAP_INLINE double special_log(double x) {
  return select(magnitude(x) == 0, -ieee::infinity(), select(has_sign_bit(x), ieee::nan(), x));
}

// x^y for x >= 0. Extra precision is kept until one final rounding, so that powers such as 10^6 come out exact.
GCMAP_INLINE double positive_power(double x, double y) {
  const DoubleDouble logarithm = dd_log_of(reduce_for_log(x));
  const DoubleDouble product = dd_product(y, select(is_positive_and_finite(x), logarithm.high, special_log(x)));
  const double low =
      select(magnitude(product.high) < magnitude(kExpLimit), ieee::fma(y, logarithm.low, product.low), 0.0);
  const ExpArgument split = reduce_for_exp(clamp(product.high, kExpLimit));
  const double r = split.rest;
  const DoubleDouble linear = dd_sum(1.0, r);
  const double tail = ieee::fma(r * r, exp_tail(r), linear.low);
  const double correction = ieee::fma(split.count, -kLn2Low, low);
  return times_power_of_two(linear.high + ieee::fma(correction, linear.high + tail, tail), split.bits);
}

}  // namespace detail

GCMAP_INLINE double exp(double x) { return detail::scaled_exp(x, 0); }

// Below -40 the result rounds to -1.
GCMAP_INLINE double expm1(double x) {
  using namespace detail;
  const u64 shift = shift_for_expm1(x);
  const double limit = select(has_sign_bit(x), 40.0, kExpm1Limit);
  return with_sign_of(x, scaled_expm1(clamp(x, limit), shift) * power_of_two(shift));
}

GCMAP_INLINE double log(double x) {
  using namespace detail;
  return select(is_positive_and_finite(x), log_of(reduce_for_log(x)), special_log(x));
}

// Uses log(high + low) = log(high) + low / high, where `high` is the rounded 1 + x and `low` its rounding error.
GCMAP_INLINE double log1p(double x) {
  using namespace detail;
  const DoubleDouble sum = dd_sum(1.0, x);
  const double ordinary = ieee::fma(sum.low, 1.0 / sum.high, log_of(reduce_normal_for_log(sum.high, 0)));
  return with_sign_of(x, select(is_positive_and_finite(sum.high), ordinary, special_log(sum.high)));
}

// Uses tanh |x| = e / (e + 2), with e = exp(2 |x|) - 1.
GCMAP_INLINE double tanh(double x) {
  using namespace detail;
  const double e = scaled_expm1(2.0 * clamp(ieee::abs(x), 20.0), 0);
  const DoubleDouble quotient = dd_quotient({e, -0.0}, dd_sum(2.0, e));
  return flip_sign(quotient.high + quotient.low, ieee::to_bits(x));
}

GCMAP_INLINE double pow(double x, double y) {
  using namespace detail;
  const bool whole = ieee::floor(y) == y;
  const bool odd = whole & (ieee::floor(0.5 * y) != 0.5 * y);
  const bool one = (magnitude(y) == 0) | (x == 1.0) | ((x == -1.0) & whole);
  const double size = select(one, 1.0, positive_power(ieee::abs(x), y));
  return select(is_positive_and_finite(-x) & !whole, ieee::nan(), select(odd, flip_sign(size, ieee::to_bits(x)), size));
}

}  // namespace gcmap::math
