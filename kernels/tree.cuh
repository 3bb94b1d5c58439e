// The canonical tree of kernels/shared/reduction.hpp, laid over registers and lanes.
#pragma once

#include "model.cuh"

namespace gcmap::kernels {

// One node of the tree for each reduction of a stage.
template <int P, class T = double>
struct Partials {
  static constexpr int kCount = model::kPass[P].reductions;
  T value[at_least_one(kCount)];

  GCMAP_INLINE static constexpr Combine kind(int k) { return model::kKind[P][k]; }
  GCMAP_INLINE Partials operator+(const Partials& other) const {
    Partials parent;
    GCMAP_FOR (k, kCount) parent.value[k] = combine(kind(k), value[k], other.value[k]);
    return parent;
  }
};

// leaf(first) + leaf(first + 1) + ..., Count of them, neighbours in pairs.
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

// Folds rows First, First + Stride, ... in halves. The rows from Count on are padding, and left out.
template <int Count, int First = 0, int Stride = 1, class T>
GCMAP_INLINE T fold_rows(Combine kind, const T (&rows)[Count]) {
  if constexpr (First + Stride >= Count) {
    return rows[First];
  } else {
    return combine(kind, fold_rows<Count, First, 2 * Stride>(kind, rows),
                   fold_rows<Count, First + Stride, 2 * Stride>(kind, rows));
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

// Combines each run of Width lanes, neighbours in pairs, and leaves the result in all of them.
template <int Width>
GCMAP_INLINE double combine_adjacent_lanes(Combine kind, double value) {
#pragma unroll
  for (int step = 1; step < Width; step *= 2) value = combine(kind, value, __shfl_xor_sync(kWholeWarp, value, step));
  return value;
}

// How a warp shares out Count nodes: runs of kNodesPerLane in registers, which is quicker than shuffles, on kWidth
// lanes.
template <int Count>
struct WarpTree {
  static constexpr int kLeaves = ceil_power_of_two(Count);
  static constexpr int kNodesPerLane = kLeaves <= 4 ? kLeaves : kLeaves <= 4 * kWarp ? 4 : kLeaves / kWarp;
  static constexpr int kWidth = kLeaves / kNodesPerLane;

  GCMAP_INLINE static int first() { return int(threadIdx.x % kWidth) * kNodesPerLane; }

  // The root over the runs of all lanes, in every lane. own(j) is node first() + j.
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
