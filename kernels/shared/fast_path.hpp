// Branch-free, correctly rounded division and square root. They are valid only for operands far from overflow and
// underflow; a numerator may also be +0.
//
// A GPU has no exact instruction for either operation, and the code that the compiler generates contains branches to
// handle all other operands. On the CPU these are the ordinary operations.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap::fast_path {

#ifdef __CUDACC_RTC__
// Refines the hardware's approximation of 1 / b by Newton's method.
GCMAP_INLINE double reciprocal(double b) {
  double seed;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(seed) : "d"(b));
  const double first = __hiloint2double(__double2hiint(seed), 1);
  const double error = fma(-b, first, 1.0);
  const double second = fma(first, fma(error, error, error), first);
  return fma(second, fma(-b, second, 1.0), second);
}

// Computes a / b from r = reciprocal(b). If `b` is an integer below 2^50, `r` may also be the correctly rounded 1 / b.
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
