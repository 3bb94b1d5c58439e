// The operations that are faster on all of a thread's maps together than on each by itself.
// A branch to a rare slow path ends the overlap of one map's arithmetic with the next one's, so these branch once.
#pragma once

#include "kernels/shared/operations.hpp"
#include "kernels/shared/random.hpp"
#include "kernels/shared/tame.hpp"
#include "kernels/sites.cuh"

namespace gcmap::column {

template <class T>
GCMAP_INLINE T at(const Column<T>& values, int j) {
  return values[j];
}
GCMAP_INLINE double at(double value, int /*j*/) { return value; }

// Raises `doubt` unless the operands were tame. The tests read the upper half of a double as a float.
GCMAP_INLINE double quick_quotient(double a, double b, double reciprocal, bool& doubt) {
  const double quotient = tame::quotient(a, b, reciprocal);
  const auto top = [](double x) { return __int_as_float(__double2hiint(x)); };
  doubt |= fabsf(top(a)) < 0x1.cp-121F;
  doubt |= !(fabsf(fmaf(0.0F, top(b), top(quotient))) > 0x1p-129F);
  return quotient;
}

GCMAP_COLD double slow_quotient(double a, double b) { return a / b; }

// For a mean, which every thread waits for.
GCMAP_INLINE double quotient(double a, double b, double reciprocal) {
  bool doubt = false;
  const double quick = quick_quotient(a, b, reciprocal, doubt);
  return doubt ? slow_quotient(a, b) : quick;
}

template <class A, class B>
GCMAP_INLINE void divide(Column<double>& out, const A& a, const B& b) {
  bool doubt = false;
  GCMAP_FOR (j, kGroup) out[j] = quick_quotient(at(a, j), at(b, j), tame::reciprocal(at(b, j)), doubt);
  if (doubt)
    GCMAP_FOR (j, kGroup) out[j] = slow_quotient(at(a, j), at(b, j));
}

template <class A, class B>
GCMAP_INLINE void mod(Column<double>& out, const A& a, const B& b) {
  divide(out, a, b);
  GCMAP_FOR (j, kGroup) out[j] = op::mod_by_quotient(at(a, j), at(b, j), out[j]);
}

template <class A, class B>
GCMAP_INLINE void chain_divide(Column<double>& out, const A& a, const B& b) {
  divide(out, a, b);
  GCMAP_FOR (j, kGroup) out[j] = op::chain_divide_by_quotient(at(a, j), at(b, j), out[j]);
}

GCMAP_COLD math::SinCos slow_sin_cos(double x) { return math::sin_cos(x); }

template <class T>
GCMAP_INLINE void sin_cos(Column<math::SinCos>& out, const Column<T>& x) {
  bool moderate = true;
  GCMAP_FOR (j, kGroup) {
    out[j] = math::sin_cos_moderate(x[j]);
    moderate &= math::is_moderate_angle(x[j]);
  }
  if (!moderate)
    GCMAP_FOR (j, kGroup) out[j] = slow_sin_cos(x[j]);
}

GCMAP_INLINE void map_index(Column<double>& out, const Sites& sites) {
  const double first = double(sites.batch.first_map + sites.first);
  GCMAP_FOR (j, kGroup) out[j] = first + Sites::offset(j);
}

// One Philox block serves a map and the one 32 further on, which the same lane holds.
template <class Distribution>
GCMAP_INLINE void draw(Column<double>& out, const Sites& sites, u64 key, u64 t, Distribution distribution) {
  constexpr int kPartner = kWarp / kLanes;
  const u64 first_pair = random::pair_of(sites.batch.first_map + sites.first);
  GCMAP_FOR (j, kGroup) {
    if (random::is_second(Sites::offset(j))) continue;
    const random::Pair pair = distribution(key, first_pair + random::pair_of(Sites::offset(j)), t);
    out[j] = pair.first;
    if (j + kPartner < kGroup) out[j + kPartner] = pair.second;
  }
}

// Where this rank's first map shows its neighbours value `index` of step t.
GCMAP_INLINE double* exposed(const Sites& sites, int index, u64 t) {
  const u64 row = (sites.member * 2 + t % 2) * kExposed + index;
  return sites.batch.exposed + row * (sites.batch.own_maps + 2 * kReach) + kReach;
}

template <class T>
GCMAP_INLINE void neighbour(Column<T>& out, const Sites& sites, int index, u64 t, int offset) {
  const double* values = exposed(sites, index, t) + sites.first + offset;
  GCMAP_FOR (j, kGroup) out[j] = sites.holds(j) ? T(values[Sites::offset(j)]) : T(1);
}

}  // namespace gcmap::column
