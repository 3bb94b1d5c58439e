// Correctly rounded quotients and roots of tame numbers: those far from both ends of the range, and a numerator of +0.
// A GPU has no instruction for either, and the compiler's own sequences branch to handle the other numbers.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap::fast_path {

#ifdef __CUDACC_RTC__
// By Newton's method.
GCMAP_INLINE double reciprocal(double b) {
  double seed;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(seed) : "d"(b));
  const double first = __hiloint2double(__double2hiint(seed), 1);
  const double error = fma(-b, first, 1.0);
  const double second = fma(first, fma(error, error, error), first);
  return fma(second, fma(-b, second, 1.0), second);
}

// `r` is the reciprocal above; or, for a whole `b` below 2^50, the correctly rounded one.
GCMAP_INLINE double quotient(double a, double b, double r) {
  const double rough = a * r;
  return fma(r, fma(-b, rough, a), rough);
}
GCMAP_INLINE double quotient(double a, double b) { return quotient(a, b, reciprocal(b)); }

GCMAP_INLINE double sqrt(double x) {
  double seed;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(seed) : "d"(x));
  double r = __hiloint2double(__double2hiint(seed), __double2hiint(x) - 0x03500000);
  const double error = fma(x, -(r * r), 1.0);
  r = fma(fma(error, 0.375, 0.5), r * error, r);
  const double rough = x * r;
  const double half_r = __hiloint2double(__double2hiint(r) - 0x00100000, __double2loint(r));
  return fma(fma(rough, -rough, x), half_r, rough);
}
#else
GCMAP_INLINE double quotient(double a, double b) { return a / b; }
GCMAP_INLINE double sqrt(double x) { return ieee::sqrt(x); }
#endif

}  // namespace gcmap::fast_path
