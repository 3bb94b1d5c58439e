// The definition of each operation of the formula language, for T = float or double. All engines use these. In single
// precision, an elementary function is evaluated in double precision and then rounded.
#pragma once

#include "kernels/shared/math.hpp"
#include "kernels/shared/reduction.hpp"

namespace gcmap::op {

// clang-format off
template <class T> GCMAP_INLINE T add(T a, T b) { return a + b; }
template <class T> GCMAP_INLINE T subtract(T a, T b) { return a - b; }
template <class T> GCMAP_INLINE T multiply(T a, T b) { return a * b; }
template <class T> GCMAP_INLINE T divide(T a, T b) { return a / b; }
template <class T> GCMAP_INLINE T negate(T a) { return -a; }
template <class T> GCMAP_INLINE T less(T a, T b) { return a < b ? T(1) : T(0); }
template <class T> GCMAP_INLINE T less_equal(T a, T b) { return a <= b ? T(1) : T(0); }
template <class T> GCMAP_INLINE T equal(T a, T b) { return a == b ? T(1) : T(0); }
template <class T> GCMAP_INLINE T not_equal(T a, T b) { return a != b ? T(1) : T(0); }
template <class T> GCMAP_INLINE T both(T a, T b) { return a != 0 && b != 0 ? T(1) : T(0); }
template <class T> GCMAP_INLINE T either(T a, T b) { return a != 0 || b != 0 ? T(1) : T(0); }
template <class T> GCMAP_INLINE T where(T condition, T a, T b) { return condition != 0 ? a : b; }
template <class T> GCMAP_INLINE T abs(T a) { return ieee::abs(a); }
template <class T> GCMAP_INLINE T sign(T a) { return a > 0 ? T(1) : a < 0 ? T(-1) : a + T(0); }
template <class T> GCMAP_INLINE T floor(T a) { return ieee::floor(a); }
template <class T> GCMAP_INLINE T ceil(T a) { return -ieee::floor(-a); }
template <class T> GCMAP_INLINE T round(T a) { return ieee::round_to_even(a); }
template <class T> GCMAP_INLINE T sqrt(T a) { return ieee::sqrt(a); }
template <class T> GCMAP_INLINE T min(T a, T b) { return smaller(a, b); }
template <class T> GCMAP_INLINE T max(T a, T b) { return larger(a, b); }
template <class T> GCMAP_INLINE T clip(T a, T low, T high) { return smaller(larger(a, low), high); }
template <class T> GCMAP_INLINE T exp(T a) { return T(math::exp(a)); }
template <class T> GCMAP_INLINE T log(T a) { return T(math::log(a)); }
template <class T> GCMAP_INLINE T sin(T a) { return T(math::sin_cos(a).sin); }
template <class T> GCMAP_INLINE T cos(T a) { return T(math::sin_cos(a).cos); }
template <class T> GCMAP_INLINE T tan(T a) { return T(math::tan(a)); }
template <class T> GCMAP_INLINE T atan(T a) { return T(math::atan(a)); }
template <class T> GCMAP_INLINE T atan2(T a, T b) { return T(math::atan2(a, b)); }
template <class T> GCMAP_INLINE T tanh(T a) { return T(math::tanh(a)); }
template <class T> GCMAP_INLINE T asin(T a) { return T(math::asin(a)); }
template <class T> GCMAP_INLINE T acos(T a) { return T(math::acos(a)); }
template <class T> GCMAP_INLINE T sinh(T a) { return T(math::sinh(a)); }
template <class T> GCMAP_INLINE T cosh(T a) { return T(math::cosh(a)); }
template <class T> GCMAP_INLINE T asinh(T a) { return T(math::asinh(a)); }
template <class T> GCMAP_INLINE T atanh(T a) { return T(math::atanh(a)); }
template <class T> GCMAP_INLINE T log1p(T a) { return T(math::log1p(a)); }
template <class T> GCMAP_INLINE T expm1(T a) { return T(math::expm1(a)); }
template <class T> GCMAP_INLINE T erf(T a) { return T(math::erf(a)); }
template <class T> GCMAP_INLINE T erfinv(T a) { return T(math::erfinv(a)); }
template <class T> GCMAP_INLINE T hypot(T a, T b) { return T(math::hypot(a, b)); }
template <class T> GCMAP_INLINE T power(T a, T b) { return T(math::pow(a, b)); }
// clang-format on

template <class T>
GCMAP_INLINE T mod_by_quotient(T a, T b, T quotient) {
  const T rest = a - b * ieee::floor(quotient);
  return rest * sign(b) < 0 || ieee::abs(rest) >= ieee::abs(b) ? T(0) : rest;
}
template <class T>
GCMAP_INLINE T mod(T a, T b) {
  return mod_by_quotient(a, b, a / b);
}

// For a whole exponent. It is far cheaper than `power`, and gives the same result.
template <class T>
GCMAP_INLINE T power_of_two(T exponent) {
  constexpr T kBeyondRange = 2000;
  return T(ieee::ldexp(
      1.0, int(exponent > -kBeyondRange ? (exponent < kBeyondRange ? exponent : kBeyondRange) : -kBeyondRange)));
}

// Multiplication and division for the chain rule. Where the ordinary result is finite, these give the same bits. Where
// it would be NaN from 0 * inf, 0 / 0 or inf / inf, because the function is flat or the incoming derivative (`slope`)
// is 0, these give 0.
//
// A derivative overflows slightly before its value does. In 1/(1 + exp(u)), the derivative of exp(u) can be infinite
// while the factor that multiplies it is still 1e-300, and in 1/sqrt(1 + exp(u)) that factor is still 1e-150. So a tiny
// number is also treated as 0 when it multiplies an infinite one.
template <class T>
GCMAP_INLINE T chain_multiply(T factor, T slope) {
  constexpr T kNegligible = sizeof(T) == sizeof(double) ? T(0x1p-200) : T(0x1p-40);
  const T product = factor * slope;
  const bool vanishes = (ieee::abs(factor) < kNegligible) | (ieee::abs(slope) < kNegligible);
  return (ieee::abs(product) < T(ieee::infinity())) | !vanishes ? product : T(0);
}
template <class T>
GCMAP_INLINE T chain_divide_by_quotient(T slope, T divisor, T quotient) {
  const bool vanishes = (ieee::abs(divisor) == T(ieee::infinity())) | (slope == 0);
  return (ieee::abs(quotient) < T(ieee::infinity())) | !vanishes ? quotient : T(0);
}
template <class T>
GCMAP_INLINE T chain_divide(T slope, T divisor) {
  return chain_divide_by_quotient(slope, divisor, slope / divisor);
}

}  // namespace gcmap::op
