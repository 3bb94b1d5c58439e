// sinh, cosh, asinh and atanh.
#pragma once

#include "kernels/shared/math_exponential.hpp"

namespace gcmap::math {

// Uses sinh |x| = (e + e / (e + 1)) / 2, with e = exp |x| - 1. Both terms are positive, so nothing cancels.
GCMAP_INLINE double sinh(double x) {
  using namespace detail;
  const double size = clamp(ieee::abs(x), kExpm1Limit);
  const u64 shift = shift_for_expm1(size);
  const double e = scaled_expm1(size, shift);
  const double one = power_of_two(0 - shift);  // scaled like e
  return with_sign_of(x, ieee::fma(one, e / (e + one), e) * power_of_two(shift - 1));
}

GCMAP_INLINE double cosh(double x) {
  const double half_exp = detail::scaled_exp(ieee::abs(x), 1);
  return half_exp + 0.25 / half_exp;
}

// Uses asinh a = log1p(a + a^2 / (1 + sqrt(1 + a^2))). For a huge a, whose square may overflow, that is log(2 a).
GCMAP_INLINE double asinh(double x) {
  using namespace detail;
  const double a = ieee::abs(x);
  const bool huge = magnitude(a) > magnitude(0x1p60);
  const double excess = ieee::fma(a, a / (1.0 + fast_path::sqrt(ieee::fma(a, a, 1.0))), a);
  return with_sign_of(x, log1p(select(huge, a, excess)) + select(huge, kLn2, 0.0));
}

// Uses atanh a = log1p(2 q) / 2, with q = a / (1 - a). Taking a + a q in place of q reduces its rounding error.
GCMAP_INLINE double atanh(double x) {
  using namespace detail;
  const double a = ieee::abs(x);
  const double size = 0.5 * log1p(2.0 * ieee::fma(a, a / (1.0 - a), a));
  return select(magnitude(a) > kOneBits, ieee::nan(), with_sign_of(x, size));
}

}  // namespace gcmap::math
