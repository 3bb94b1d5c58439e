// The reduction tree of kernels/shared/reduction.hpp, within a thread and within a warp. The functions that combine
// lanes use shuffles, so the whole warp must call them; they need no barrier.
//
// Within a tile, values are folded: element k of the first half is combined with element k of the second half, until
// one is left. Above the tiles, adjacent nodes are combined in pairs.
#pragma once

#include "model.cuh"

namespace gcmap::kernels {

// In place of the index of a pass, this stands for the update pass where its periodic reductions are not due: at a t
// that kLookahead does not divide, or after stage 0. It has the first few reductions of that pass, and may have none.
constexpr int kWithoutPeriodic = model::kPasses;

// The reductions of pass P.
template <int P>
struct Reductions {
  static constexpr int kCount = model::kPass[P].reductions;
  GCMAP_INLINE static constexpr Combine kind(int k) { return model::kKind[P][k]; }
};

// Code in which k is not known at compile time asks this first, since `kind` would be a load and a branch there.
template <int P>
GCMAP_INLINE constexpr bool are_all_sums() {
  for (int k = 0; k < Reductions<P>::kCount; ++k)
    if (Reductions<P>::kind(k) != Combine::sum) return false;
  return true;
}

// One node of the reduction tree, that is, one partial result, for each reduction of pass P.
template <int P, class T = double>
struct Partials : Reductions<P> {
  using Reductions<P>::kCount;
  using Reductions<P>::kind;

  T value[at_least_one(kCount)];

  GCMAP_INLINE Partials operator+(const Partials& other) const {
    Partials parent;
    GCMAP_FOR (k, kCount) parent.value[k] = combine(kind(k), value[k], other.value[k]);
    return parent;
  }
};

// Combines leaf(first), ..., leaf(first + Count - 1), adjacent ones in pairs, level by level.
template <int Count, class Leaf, class Add>
GCMAP_INLINE auto add_in_pairs(Leaf leaf, Add add, int first = 0) {
  if constexpr (Count == 1) {
    return leaf(first);
  } else {
    constexpr int kLeft = ceil_power_of_two(Count) / 2;
    const auto left = add_in_pairs<kLeft>(leaf, add, first);
    return add(left, add_in_pairs<Count - kLeft>(leaf, add, first + kLeft));
  }
}

// Folds the rows First, First + Stride, ... Rows from Count on would only be padding, so they are left out.
template <int Count, int First = 0, int Stride = 1, class T>
GCMAP_INLINE T fold_rows(Combine kind, const T (&rows)[Count]) {
  if constexpr (First + Stride >= Count) {
    return rows[First];
  } else {
    return combine(kind, fold_rows<Count, First, 2 * Stride>(kind, rows),
                   fold_rows<Count, First + Stride, 2 * Stride>(kind, rows));
  }
}

// The same for rows of several reductions, which row(j) computes only when they are needed.
template <int Count, int First = 0, int Stride = 1, class Row>
GCMAP_INLINE auto fold_each(Row row) {
  if constexpr (First + Stride >= Count) {
    return row(First);
  } else {
    const auto left = fold_each<Count, First, 2 * Stride>(row);
    return left + fold_each<Count, First + Stride, 2 * Stride>(row);
  }
}

// Folds the kLanes lanes of a tile in halves, and leaves the result in all of them.
template <class T>
GCMAP_INLINE T fold_lanes(Combine kind, T value) {
#pragma unroll
  for (int half = kLanes / 2; half > 0; half /= 2)
    value = combine(kind, value, __shfl_xor_sync(kWholeWarp, value, half));
  return value;
}

// Folds the lanes of a whole warp for each of Count values, a power of two up to 32. In each round a lane keeps one
// half of its values, and passes the other half to its partner. That takes about Count shuffles, and not 5 for each
// value. Lane l gets the result for the value l / (32 / Count).
template <int Half = kWarp / 2, int Count, class T>
GCMAP_INLINE T fold_lanes_in_halves(Combine kind, const T (&values)[Count]) {
  if constexpr (Half == 0) {
    return values[0];
  } else {
    const bool is_upper = (threadIdx.x & Half) != 0;
    T kept[at_least_one(Count / 2)];
    GCMAP_FOR (k, at_least_one(Count / 2)) {
      const T lower = values[k];
      const T upper = values[k + Count / 2];
      kept[k] = combine(kind, is_upper ? upper : lower, __shfl_xor_sync(kWholeWarp, is_upper ? lower : upper, Half));
    }
    return fold_lanes_in_halves<Half / 2>(kind, kept);
  }
}

// The largest power of two up to 32 for which that many reductions from `first` on are of one kind, and before `end`.
template <int P>
GCMAP_INLINE constexpr int alike_from(int first, int end) {
  int count = 1;
  while (count < kWarp && first + count < end && Reductions<P>::kind(first + count) == Reductions<P>::kind(first))
    ++count;
  return ceil_power_of_two(count + 1) / 2;
}

// Folds the lanes of a whole warp for the reductions from First to End. For each, one lane stores the result at
// place(k), in shared memory.
template <int First, int End, int P, class T, class Place>
GCMAP_INLINE void fold_lanes_of_each(const Partials<P, T>& of_lane, Place place) {
  if constexpr (First < End) {
    constexpr int kAlike = alike_from<P>(First, End);
    T values[kAlike];
    GCMAP_FOR (k, kAlike) values[k] = of_lane.value[First + k];
    const T result = fold_lanes_in_halves(Reductions<P>::kind(First), values);
    const u32 lane = threadIdx.x % kWarp;
    store_shared_if(lane % (kWarp / kAlike) == 0, place(First + int(lane / (kWarp / kAlike))), result);
    fold_lanes_of_each<First + kAlike, End>(of_lane, place);
  }
}

// Combines each aligned set of Width lanes, adjacent ones in pairs, and leaves the result in all of them.
template <int Width>
GCMAP_INLINE double combine_adjacent_lanes(Combine kind, double value) {
#pragma unroll
  for (int step = 1; step < Width; step *= 2) value = combine(kind, value, __shfl_xor_sync(kWholeWarp, value, step));
  return value;
}

// Reduces Count nodes with one warp. Each of kWidth lanes first combines kNodesPerLane consecutive nodes in registers,
// which is faster than shuffling. The other lanes repeat that work, so that they get the result too.
template <int Count>
struct WarpTree {
  static constexpr int kLeaves = ceil_power_of_two(Count);
  static constexpr int kNodesPerLane = kLeaves <= 4 ? kLeaves : kLeaves <= 4 * kWarp ? 4 : kLeaves / kWarp;
  static constexpr int kWidth = kLeaves / kNodesPerLane;

  GCMAP_INLINE static int first() { return int(threadIdx.x % kWidth) * kNodesPerLane; }

  // Returns the root in every lane. leaf(j) is node first() + j.
  template <class Leaf>
  GCMAP_INLINE static double root(Combine kind, Leaf leaf) {
    return combine_adjacent_lanes<kWidth>(
        kind, add_in_pairs<kNodesPerLane>(leaf, [&](double a, double b) { return combine(kind, a, b); }));
  }

  GCMAP_INLINE static double root(Combine kind, const double* nodes, int count) {
    return root(kind,
                [&](int j) { return count >= kLeaves || first() + j < count ? nodes[first() + j] : neutral(kind); });
  }
};

}  // namespace gcmap::kernels
