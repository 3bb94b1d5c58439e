// sin, cos, tan, their inverses, and the polar coordinates atan2 and hypot.
#pragma once

#include "kernels/shared/math_tools.hpp"

namespace gcmap::math {

struct SinCos {
  double sin;
  double cos;
};

namespace detail {

// pi / 2 as the sum of three doubles, for Cody-Waite argument reduction. All three are positive so that the reduction
// keeps the sign of an angle of -0.
constexpr double kHalfPi = 0x1.921fb54442d18p+0;
constexpr double kHalfPiLow = 0x1.1a62633145c06p-54;
constexpr double kHalfPiLowest = 0x1.c1cd129024e09p-107;

// An angle written as quadrant * pi / 2 + rest, with |rest| <= pi / 4. Only the two low bits of `quadrant` matter.
struct Reduced {
  u64 quadrant;
  DoubleDouble rest;
};

// x = count * kHalfPi + rest exactly.
struct QuarterTurns {
  double count;
  u64 bits;  // holds `count` as an integer in its low bits
  double rest;
};

GCMAP_INLINE QuarterTurns quarter_turns_in(double x) {
  const double rounded = ieee::fma(x, 0x1.45f306dc9c883p-1, kRounder);
  const double count = rounded - kRounder;
  return {count, ieee::to_bits(rounded), ieee::fma(count, -kHalfPi, x)};
}

// Returns 64 bits of the 128-bit number high:low, after skipping its `skip` leading bits. `skip` must be below 64.
GCMAP_INLINE u64 window(u64 high, u64 low, u64 skip) { return high << skip | low >> 1 >> (63 - skip); }

// Argument reduction for a finite x >= 1 (Payne and Hanek, 1983). In x * 2 / pi, the leading bits of 2 / pi contribute
// only whole turns, so they are skipped. The next 192 bits are enough for full accuracy.
GCMAP_COLD Reduced reduce_huge(double x) {
  static const u64 kTwoOverPi[] = {0,
                                   0xa2f9836e4e441529,
                                   0xfc2757d1f534ddc0,
                                   0xdb6295993c439041,
                                   0xfe5163abdebbc561,
                                   0xb7246e3a424dd2e0,
                                   0x06492eea09d1921c,
                                   0xfe1deb1cb129a73e,
                                   0xe88235f52ebb4484,
                                   0xe99c7026b45f7e41,
                                   0x3991d639835339f4,
                                   0x9c845f8bbdf9283b,
                                   0x1ff897ffde05980f,
                                   0xef2f118b5a0a6d1f,
                                   0x6d367ecf27cb09b7,
                                   0x4f463f669e5fea2d,
                                   0x7527bac7ebe5f17b,
                                   0x3d0739f78a5292ea,
                                   0x6bfb5fb11f8d5d08,
                                   0x56033046fc7b6bab};
  const u64 mantissa = (ieee::to_bits(x) & (kExponentUnit - 1)) | kExponentUnit;
  const u64 first_bit = (ieee::to_bits(x) >> 52) - 1013;
  const u64* words = kTwoOverPi + first_bit / 64;
  const u64 a = window(words[0], words[1], first_bit % 64);
  const u64 b = window(words[1], words[2], first_bit % 64);
  const u64 c = window(words[2], words[3], first_bit % 64);

  // The angle in turns, modulo 1, as a 192-bit fixed-point fraction.
  const u64 bottom = mantissa * c;
  const u64 middle = mantissa * b + ieee::multiply_high(mantissa, c);
  const u64 top = mantissa * a + ieee::multiply_high(mantissa, b) + (middle < mantissa * b ? 1 : 0);

  // The distance from the nearest quarter turn. For any double it is at least 2^-62 quarter turns, so `high` is not 0.
  const u64 negative = 0 - (top >> 61 & 1);
  const u64 high = window(top, middle, 2) ^ negative;
  const u64 low = window(middle, bottom, 2) ^ negative;
  const u64 zeros = ieee::leading_zeros(high);
  const double scale = ieee::from_bits((1023 - 53 - zeros) << 52 | (negative & kSignBit));
  const double head = double(window(high, low, zeros) >> 11) * scale;
  const double tail = double(window(window(high, low, zeros), low << zeros, 53)) * 0x1p-64 * scale;
  const DoubleDouble rest = dd_product(head, kHalfPi);
  return {(top >> 62) - negative, dd_sum(rest.high, ieee::fma(tail, kHalfPi, ieee::fma(head, kHalfPiLow, rest.low)))};
}

GCMAP_INLINE SinCos sin_cos_of(u64 quadrant, double rest) {
  const double z = rest * rest;
  const double sine = ieee::fma(rest,
                                polynomial(z, 0.0, -0x1.5555555555549p-3, 0x1.111111110f8a1p-7, -0x1.a01a019c15188p-13,
                                           0x1.71de3579ffd08p-19, -0x1.ae5e679ad0ef7p-26, 0x1.5d934fe0bc45dp-33),
                                rest);
  const double cosine =
      polynomial(z, 1.0, -0x1.0000000000000p-1, 0x1.555555555554bp-5, -0x1.6c16c16c15011p-10, 0x1.a01a019c8e698p-16,
                 -0x1.27e4f7f0e016dp-22, 0x1.1ee9db4019efdp-29, -0x1.8fa630ec11123p-37);
  const bool swap = (quadrant & 1) != 0;
  return {flip_sign(select(swap, cosine, sine), quadrant << 62),
          flip_sign(select(swap, sine, cosine), (quadrant + 1) << 62)};
}

// tan(r) = r (1 + z tan_numerator(z)) / (1 + z tan_denominator(z)) with z = r^2. This is Lambert's continued fraction r
// / (1 - z / (3 - z / (5 - ...))), truncated at the term 17.
GCMAP_INLINE double tan_numerator(double z) {
  return polynomial(z, -7.0 / 51, 1.0 / 255, -2.0 / 69615, 1.0 / 34459425);
}
GCMAP_INLINE double tan_denominator(double z) { return polynomial(z, -8.0 / 17, 7.0 / 255, -4.0 / 9945, 1.0 / 765765); }

GCMAP_INLINE double tan_of(Reduced angle) {
  const auto [r, low] = angle.rest;
  const double z = r * r;
  DoubleDouble numerator = dd_fma(r * z, tan_numerator(z), r);
  DoubleDouble denominator = dd_fma(z, tan_denominator(z), 1.0);
  numerator.low = ieee::fma(low, denominator.high, numerator.low);
  denominator.low = ieee::fma(-low, numerator.high, denominator.low);
  const bool swap = (angle.quadrant & 1) != 0;
  const DoubleDouble quotient =
      dd_quotient({select(swap, denominator.high, numerator.high), select(swap, denominator.low, numerator.low)},
                  {select(swap, numerator.high, denominator.high), select(swap, numerator.low, denominator.low)});
  return flip_sign(quotient.high + quotient.low, angle.quadrant << 63);
}

GCMAP_COLD SinCos sin_cos_huge(double x) {
  const Reduced angle = reduce_huge(ieee::abs(x));
  const SinCos result = sin_cos_of(angle.quadrant, angle.rest.high);
  return {flip_sign(result.sin, ieee::to_bits(x)), result.cos};
}

GCMAP_COLD double tan_huge(double x) { return flip_sign(tan_of(reduce_huge(ieee::abs(x))), ieee::to_bits(x)); }

// The argument reduction for asin and acos. It gives an angle, as sine + excess, whose sine is at most 1/2. Up to
// |x| = 1/2 the angle is asin |x|. Beyond that it is asin(sqrt((1 - |x|) / 2)), which is half of acos |x|.
struct ReducedArcsine {
  bool is_steep;  // whether |x| > 1/2
  double sine;
  double excess;
};

GCMAP_INLINE ReducedArcsine reduce_for_asin(double x) {
  const double a = ieee::abs(x);
  const bool is_steep = magnitude(a) > magnitude(0.5);
  const double half_rest = ieee::fma(a, -0.5, 0.5);
  const double z = select(is_steep, half_rest, a * a);
  const double sine = select(is_steep, ieee::sqrt(half_rest), a);
  return {is_steep, sine,
          sine * z *
              polynomial(z, 0x1.5555555555387p-3, 0x1.333333336f885p-4, 0x1.6db6db41d3defp-5, 0x1.f1c72c6d4e01ep-6,
                         0x1.6e89ef7a363a3p-6, 0x1.1c6c27b3210a4p-6, 0x1.c6f87f0aa9beap-7, 0x1.8ee49b8925871p-7,
                         0x1.aab41c1f3a378p-8, 0x1.40b18c6b6900cp-6, -0x1.0af4469a266edp-6, 0x1.05ce270b90925p-5)};
}

// quarter_turns * pi / 2 + factor * angle. The large terms are added first, because they may cancel.
GCMAP_INLINE double angle_from(double quarter_turns, double factor, ReducedArcsine reduced) {
  return ieee::fma(quarter_turns, kHalfPi, factor * reduced.sine) +
         ieee::fma(quarter_turns, kHalfPiLow, factor * reduced.excess);
}

}  // namespace detail

// Whether the branch-free `_moderate` functions below are valid for x, that is, |x| < 2^40 or x is not finite.
GCMAP_INLINE bool is_moderate_angle(double x) {
  const u32 size = u32(ieee::to_bits(x) >> 32) & 0x7fffffffU;
  return size - ((1023U + 40) << 20) >= (1024U - 40) << 20;
}

GCMAP_INLINE SinCos sin_cos_moderate(double x) {
  using namespace detail;
  const QuarterTurns turns = quarter_turns_in(x);
  return sin_cos_of(turns.bits,
                    ieee::fma(turns.count, -kHalfPiLowest, ieee::fma(turns.count, -kHalfPiLow, turns.rest)));
}

GCMAP_INLINE double tan_moderate(double x) {
  using namespace detail;
  const QuarterTurns turns = quarter_turns_in(ieee::abs(x));
  const DoubleDouble second = dd_product(turns.count, -kHalfPiLow);
  const DoubleDouble rest = dd_sum(turns.rest, second.high);
  const double low = ieee::fma(turns.count, -kHalfPiLowest, rest.low + second.low);
  return flip_sign(tan_of({turns.bits, dd_sum(rest.high, low)}), ieee::to_bits(x));
}

GCMAP_INLINE SinCos sin_cos(double x) { return is_moderate_angle(x) ? sin_cos_moderate(x) : detail::sin_cos_huge(x); }
GCMAP_INLINE double tan(double x) { return is_moderate_angle(x) ? tan_moderate(x) : detail::tan_huge(x); }

// Writes the angle as the nearest axis or diagonal, which is a multiple of pi / 4, plus atan(t) with |t| <= 9/16.
GCMAP_INLINE double atan2(double y, double x) {
  using namespace detail;
  const bool steep = magnitude(y) > magnitude(x);
  const double small = ieee::abs(select(steep, x, y));
  const double large = ieee::abs(select(steep, y, x));
  const bool diagonal = has_sign_bit(ieee::fma(0.5625, large, -small)) | (magnitude(small) == kInfinityBits);
  // If `large` is 2 or more, both operands are halved by decrementing their exponents. That keeps a + b finite, and
  // turns two infinities into two equal finite numbers.
  const u64 halve = ieee::to_bits(large) >> 62 << 52;
  const double a = ieee::from_bits(ieee::to_bits(small) - halve);
  const double b = ieee::from_bits(ieee::to_bits(large) - halve);
  const double ratio =
      select(diagonal, a - b, small) / select(diagonal, a + b, select(magnitude(large) == 0, 1.0, large));

  const bool left = has_sign_bit(x);
  const double t = flip_sign(ratio, ieee::to_bits(x) ^ (steep ? kSignBit : 0));
  const double eighths = select(diagonal, select(left, 3.0, 1.0), select(steep, 2.0, select(left, 4.0, 0.0)));
  const double z = t * t;
  const double rest =
      ieee::fma(t * z,
                polynomial(z, -0x1.5555555555520p-2, 0x1.9999999992f1cp-3, -0x1.249249223fc33p-3, 0x1.c71c70f5e0497p-4,
                           -0x1.745d018066a36p-4, 0x1.3b123b20ccdddp-4, -0x1.1100011b68bc8p-4, 0x1.e0ca93649fea3p-5,
                           -0x1.a8ca58f99c4cap-5, 0x1.6b6f677c128f8p-5, -0x1.144f65ac790ecp-5, 0x1.3bcec5db3922dp-6,
                           -0x1.7fe055116b62ap-8),
                t);
  const double angle = ieee::fma(eighths, kHalfPi / 2, ieee::fma(eighths, kHalfPiLow / 2, rest));
  return select(is_nan(large), large, flip_sign(angle, ieee::to_bits(y)));
}

GCMAP_INLINE double atan(double x) { return atan2(x, 1.0); }

GCMAP_INLINE double asin(double x) {
  using namespace detail;
  const ReducedArcsine reduced = reduce_for_asin(x);
  return with_sign_of(x, angle_from(select(reduced.is_steep, 1.0, 0.0), select(reduced.is_steep, -2.0, 1.0), reduced));
}

GCMAP_INLINE double acos(double x) {
  using namespace detail;
  const ReducedArcsine reduced = reduce_for_asin(x);
  return angle_from(select(reduced.is_steep, select(has_sign_bit(x), 2.0, 0.0), 1.0),
                    flip_sign(select(reduced.is_steep, 2.0, -1.0), ieee::to_bits(x)), reduced);
}

// Huge and tiny operands are scaled by a power of two, so that their squares neither overflow nor underflow. As IEEE
// 754 requires, the result is infinite if one operand is, even if the other is NaN.
GCMAP_INLINE double hypot(double a, double b) {
  using namespace detail;
  const bool swap = magnitude(b) > magnitude(a);
  const double large = select(swap, b, a);
  const double small = select(swap, a, b);
  const bool huge = magnitude(large) > magnitude(0x1p400);
  const bool tiny = magnitude(large) < magnitude(0x1p-400);
  const double scale = select(huge, 0x1p-600, select(tiny, 0x1p600, 1.0));
  const double inverse_scale = select(huge, 0x1p600, select(tiny, 0x1p-600, 1.0));
  const double x = large * scale;
  const double y = small * scale;
  const bool infinite = (magnitude(a) == kInfinityBits) | (magnitude(b) == kInfinityBits);
  return select(infinite, ieee::infinity(), ieee::sqrt(ieee::fma(x, x, y * y)) * inverse_scale);
}

}  // namespace gcmap::math
