// Operations that the generated code calls on a whole group of a thread's maps at once. Each thread works by itself.
//
// Some have a slow path for rare operands. A branch for each map would keep the compiler from interleaving the maps'
// arithmetic, so they take the fast path for all maps, and then branch once to redo the whole group if necessary.
#pragma once

#include "kernels/map_indices.cuh"
#include "kernels/shared/fast_path.hpp"
#include "kernels/shared/operations.hpp"
#include "kernels/shared/random.hpp"

namespace gcmap::kernels::per_map {

template <class T>
GCMAP_INLINE T at(const PerMap<T>& values, int j) {
  return values[j];
}
GCMAP_INLINE double at(double value, int /*j*/) { return value; }

// Sets `needs_slow_path` if the operands are outside the range in which the fast division is exact: the numerator or
// the quotient is tiny, the divisor is huge, or a value is not finite. The tests read the upper 32 bits of each double
// as a float, so they need no double-precision instructions.
GCMAP_INLINE double fast_quotient(double a, double b, double reciprocal, bool& needs_slow_path) {
  const double quotient = fast_path::quotient(a, b, reciprocal);
  const auto high_word = [](double x) { return __int_as_float(__double2hiint(x)); };
  needs_slow_path |= fabsf(high_word(a)) < 0x1.cp-121F;
  needs_slow_path |= !(fabsf(fmaf(0.0F, high_word(b), high_word(quotient))) > 0x1p-129F);
  return quotient;
}

GCMAP_COLD double slow_quotient(double a, double b) { return a / b; }

// Divides a sum by N, whose reciprocal is known in advance. Every thread waits for the mean, so its latency matters.
GCMAP_INLINE double quotient(double a, double b, double reciprocal) {
  bool needs_slow_path = false;
  const double fast = fast_quotient(a, b, reciprocal, needs_slow_path);
  return needs_slow_path ? slow_quotient(a, b) : fast;
}

template <class A, class B>
GCMAP_INLINE void divide(PerMap<double>& out, const A& a, const B& b) {
  bool needs_slow_path = false;
  GCMAP_FOR (j, kRowsPerGroup)
    out[j] = fast_quotient(at(a, j), at(b, j), fast_path::reciprocal(at(b, j)), needs_slow_path);
  if (needs_slow_path)
    GCMAP_FOR (j, kRowsPerGroup) out[j] = slow_quotient(at(a, j), at(b, j));
}

template <class A, class B>
GCMAP_INLINE void mod(PerMap<double>& out, const A& a, const B& b) {
  divide(out, a, b);
  GCMAP_FOR (j, kRowsPerGroup) out[j] = op::mod_by_quotient(at(a, j), at(b, j), out[j]);
}

template <class A, class B>
GCMAP_INLINE void chain_divide(PerMap<double>& out, const A& a, const B& b) {
  divide(out, a, b);
  GCMAP_FOR (j, kRowsPerGroup) out[j] = op::chain_divide_by_quotient(at(a, j), at(b, j), out[j]);
}

GCMAP_COLD math::SinCos slow_sin_cos(double x) { return math::sin_cos(x); }

template <class T>
GCMAP_INLINE void sin_cos(PerMap<math::SinCos>& out, const PerMap<T>& x) {
  bool moderate = true;
  GCMAP_FOR (j, kRowsPerGroup) {
    out[j] = math::sin_cos_moderate(x[j]);
    moderate &= math::is_moderate_angle(x[j]);
  }
  if (!moderate)
    GCMAP_FOR (j, kRowsPerGroup) out[j] = slow_sin_cos(x[j]);
}

GCMAP_INLINE void map_index(PerMap<double>& out, const MapIndices& indices) {
  const double first = double(indices.batch.first_map + indices.first);
  GCMAP_FOR (j, kRowsPerGroup) out[j] = first + MapIndices::offset(j);
}

// One Philox block gives the draws of maps i and i + 32, which belong to the same lane and the same group.
template <class Distribution>
GCMAP_INLINE void draw(PerMap<double>& out, const MapIndices& indices, u64 key, u64 t, Distribution distribution) {
  constexpr int kPartner = kWarp / kLanes;
  const u64 first_pair = random::pair_of(indices.batch.first_map + indices.first);
  GCMAP_FOR (j, kRowsPerGroup) {
    if (random::is_second(MapIndices::offset(j))) continue;
    const random::Pair pair = distribution(key, first_pair + random::pair_of(MapIndices::offset(j)), t);
    out[j] = pair.first;
    if (j + kPartner < kRowsPerGroup) out[j + kPartner] = pair.second;
  }
}

}  // namespace gcmap::kernels::per_map
