// The reduction tree of tree.cuh for several reductions at once. Different lanes of a warp take different reductions,
// so eight of them need few more shuffles and loads than one. The whole warp must call these functions.
#pragma once

#include "kernels/tree.cuh"

namespace gcmap::kernels {

// The reductions of pass P are taken in sets of kWidth. Lane l has reduction l % kWidth of a set, and each reduction
// has kLanesEach lanes.
template <int P>
struct ReductionLanes {
  static constexpr int kCount = Partials<P>::kCount;
  static constexpr int kWidth = kCount < 8 ? ceil_power_of_two(kCount) : 8;
  static constexpr int kSets = (kCount + kWidth - 1) / kWidth;
  static constexpr int kLanesEach = kWarp / kWidth;

  // This lane's reduction. The spare lanes of the last set repeat the last one.
  GCMAP_INLINE static int reduction(int set) { return existing(set * kWidth + int(threadIdx.x % kWidth)); }
  GCMAP_INLINE static bool is_spare(int set) { return reduction(set) != set * kWidth + int(threadIdx.x % kWidth); }
  // This lane's index among those of its reduction.
  GCMAP_INLINE static int index() { return int(threadIdx.x % kWarp / kWidth); }
  // True in one lane for each reduction of the set.
  GCMAP_INLINE static bool is_first(int set) { return (index() == 0) & !is_spare(set); }

  // Indexing the table with a number that differs between lanes would put it in memory.
  GCMAP_INLINE static Combine kind(int k) {
    Combine found = Partials<P>::kind(0);
    GCMAP_FOR (other, kCount)
      if (Partials<P>::kind(other) != Partials<P>::kind(0) && other == k) found = Partials<P>::kind(other);
    return found;
  }

  // Like gcmap::combine, but without a branch on `kind`. The compiler removes the kinds that the pass does not have.
  GCMAP_INLINE static auto combine(Combine kind, auto a, auto b) {
    const auto sum = a + b;
    const auto least = smaller(a, b);
    const auto most = larger(a, b);
    return kind == Combine::sum ? sum : kind == Combine::min ? least : most;
  }

  // Combines the PerLane nodes leaf(0), leaf(1), ... in each lane, and then the results of Lanes lanes, adjacent ones
  // in pairs.
  template <int PerLane, int Lanes, class Leaf>
  GCMAP_INLINE static double root(Combine kind, Leaf leaf) {
    double node = add_in_pairs<PerLane>(leaf, [&](double a, double b) { return combine(kind, a, b); });
#pragma unroll
    for (int step = kWidth; step < kWidth * Lanes; step *= 2)
      node = combine(kind, node, __shfl_xor_sync(kWholeWarp, node, step));
    return node;
  }

  // Returns the root of the first `count` of Count nodes in shared memory, which are those of this lane's reduction k.
  // A lane takes several, because that is faster than shuffling.
  template <int Count>
  GCMAP_INLINE static double root(int k, const double* nodes, int count = Count) {
    constexpr int kLeaves = ceil_power_of_two(Count);
    constexpr int kPerLane = kLeaves <= 16 ? min_of(kLeaves, 8) : kLeaves / min_of(kLeaves / 4, kLanesEach);
    const int first = index() % (kLeaves / kPerLane) * kPerLane;
    return root<kPerLane, kLeaves / kPerLane>(
        kind(k), [&](int j) { return count >= kLeaves || first + j < count ? nodes[first + j] : neutral(kind(k)); });
  }

  // Gives all reductions to every lane. result(k) returns that of this lane's reduction k.
  template <class Result>
  GCMAP_INLINE static Partials<P> broadcast(Result result) {
    Partials<P> all;
    GCMAP_FOR (set, kSets) {
      const double own = result(reduction(set));
      GCMAP_FOR (k, kWidth) {
        if (set * kWidth + k < kCount)
          all.value[set * kWidth + k] = kWidth == 1 ? own : __shfl_sync(kWholeWarp, own, k);
      }
    }
    return all;
  }

 private:
  GCMAP_INLINE static constexpr int existing(int k) { return kCount % kWidth == 0 || k < kCount ? k : kCount - 1; }
};

// Count nodes of each reduction, in shared memory. The padding puts different reductions in different banks.
template <int Count>
struct alignas(16) SharedNodes {
  double of[model::kMaxReductions][(Count + 1) / 2 * 2 + 2];
};

}  // namespace gcmap::kernels
