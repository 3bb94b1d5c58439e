// The elementary functions. They are accurate to 3 ulp, follow IEEE 754 in the special cases, and give the same bits on
// the CPU and the GPU, which the vendors' libraries do not.
//
// Only sin, cos and tan of a huge angle branch or read a table, so loops over everything else vectorise. Comparisons
// and scaling use integer operations on the bits where possible, which leaves the GPU's double-precision units free for
// the polynomials. tests/math/coefficients.py derives the coefficients. Any change to the arithmetic here changes the
// bits of users' results.
#pragma once

#include "kernels/shared/math_angle.hpp"
#include "kernels/shared/math_erf.hpp"
#include "kernels/shared/math_exponential.hpp"
#include "kernels/shared/math_hyperbolic.hpp"
