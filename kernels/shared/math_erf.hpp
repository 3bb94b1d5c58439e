// The error function and its inverse. Each has two approximations, and computes both so that it needs no branch.
#pragma once

#include "kernels/shared/math_exponential.hpp"

namespace gcmap::math {

// From |x| = 1 on, the polynomial approximates log(1 - erf |x|). From 6 on, the result rounds to 1.
GCMAP_INLINE double erf(double x) {
  using namespace detail;
  const double a = clamp(ieee::abs(x), 6.0);
  const double below_one = ieee::fma(
      a,
      polynomial(a * a, 0x1.06eba8214db68p-3, -0x1.812746b03799cp-2, 0x1.ce2f21a03f787p-4, -0x1.b82ce311a2d99p-6,
                 0x1.565bccedcd0efp-8, -0x1.c02dae8855cbcp-11, 0x1.f9a291da35ae1p-14, -0x1.f4c7de40ff644p-17,
                 0x1.b968087d994e5p-20, -0x1.5b772fdb41a61p-23, 0x1.d3454a1afa2bcp-27, -0x1.a06a1f57ca374p-31),
      a);
  const double log_of_complement =
      polynomial(a - 1.0, -0x1.d97fbf27aa2a1p+0, -0x1.51c9b0006c22ap+1, -0x1.afabc11a2a71ap-1, -0x1.5477f09a404f0p-5,
                 0x1.48c9d3925a4d6p-7, -0x1.033f5ba01903ap-9, 0x1.f1b0a23b2b2d2p-13, 0x1.b92726139cf4ap-16,
                 -0x1.c846f8512935dp-16, 0x1.4466b2866cb8bp-17, -0x1.1db58fcd57afdp-19, 0x1.b309815940c8ep-23,
                 0x1.fc0159618b84bp-25, -0x1.225e00a745375p-25, 0x1.2853fb9c62ff1p-27, -0x1.6f85f01e44295p-30,
                 0x1.0a63f02e19b87p-33, -0x1.5c263761aac2dp-38);
  return with_sign_of(x, select(magnitude(a) < kOneBits, below_one, 1.0 - exp(log_of_complement)));
}

// erfinv(x) / x is a smooth function of w = -log(1 - x^2), which is at most 36.04 for a double below 1. The polynomials
// give only its distance from a leading term, so that their rounding errors count less: from 1.625 up to w = 6, and
// from sqrt(w) beyond that.
GCMAP_INLINE double erfinv(double x) {
  using namespace detail;
  const double w = -log_of(reduce_normal_for_log(ieee::fma(-x, x, 1.0), 0));
  const double root = fast_path::sqrt(w);
  const double in_centre =
      polynomial(w - 3.0, -0x1.7e344a349123dp-10, 0x1.eedbebdce73e7p-3, -0x1.780def1d3f3d2p-8, -0x1.b6666b152b7e5p-11,
                 0x1.9912c04a4e8e2p-13, -0x1.aab13d1c15412p-17, -0x1.d539ca15fe9c0p-20, 0x1.e32b0d468f79cp-22,
                 -0x1.96f81eff68bb2p-26, -0x1.77b3a0a6ed138p-28, 0x1.31556df619b12p-30, -0x1.146c2f6eee84bp-35,
                 -0x1.30d90116c9c7dp-36, 0x1.7bd91bac0c0ccp-39, 0x1.bec53159cd447p-48, -0x1.dcc7854b26a84p-45,
                 0x1.c8aecc42c5b3fp-48, 0x1.3c774ec9b3d4dp-52, -0x1.769193b86128bp-53, 0x1.d9b9c118b22c1p-57,
                 0x1.2c7f83a5eb16bp-59, -0x1.cc87b0df02b8ap-62, -0x1.7df1caa5dedc0p-67, 0x1.456631834182bp-68);
  const double in_tails =
      polynomial(root - 4.25, -0x1.43205d9b5ca2dp-3, 0x1.46f7db09fc6f2p-7, 0x1.75afae953f47dp-11,
                 -0x1.3eb627bd30f95p-11, 0x1.bcf7815e77eeep-13, -0x1.0e322e4254587p-14, 0x1.70c3f2552d968p-16,
                 -0x1.562d46268215bp-17, 0x1.85b7d716df936p-18, -0x1.aefd865063a34p-19, 0x1.9006eca143233p-20,
                 -0x1.14a0f598bd117p-21, 0x1.905ef2d8113d7p-24, 0x1.b807b07b0f8c6p-26, -0x1.0233a8260e0dbp-25,
                 0x1.cdaf6c0665c7ap-27, -0x1.aed207b992ddbp-29, -0x1.a08ff03ffb38fp-33, 0x1.13566a6db69aep-31,
                 -0x1.9a813446379fap-33, 0x1.48f8d49c8e8b7p-36, 0x1.4872bd676f97dp-39, 0x1.0ac257effea1fp-44,
                 0x1.e398318b9257bp-40, -0x1.27d26a1114629p-40, -0x1.c7449c955b0d9p-45, 0x1.f4d0ef73488afp-44,
                 -0x1.4b1637ebff7fdp-48, -0x1.00d09d87de735p-48);
  const bool is_central = magnitude(w) < magnitude(6.0);
  const double ordinary = ieee::fma(x, select(is_central, 1.625, root), x * select(is_central, in_centre, in_tails));
  const double special = select(magnitude(x) == kOneBits, ieee::infinity(), ieee::nan());
  return with_sign_of(x, select(magnitude(x) < kOneBits, ordinary, special));
}

}  // namespace gcmap::math
