// Turns the totals of a window's tiles into the sum before each tile; shared/window.hpp gives the order.
#pragma once

#include "kernels/window_values.cuh"

namespace gcmap::kernels {

constexpr int kNodesPerWarp = WindowLayout::kNodesPerWarp;

// A tree of Leaves compensated sums, a power of two, in the registers of a warp. The whole warp must use it.
template <int Leaves = kNodesPerWarp>
class WarpScan {
 public:
  // Only the first `count` leaves exist. leaf(k) returns one of them.
  template <class Leaf>
  GCMAP_INLINE WarpScan(int count, Leaf leaf) : count_(count) {
    GCMAP_FOR (k, kPerLane) own_[k] = first() + k < count ? leaf(first() + k) : CompensatedSum();
      // As in the levels above, the place of a right child keeps its left sibling.
#pragma unroll
    for (int half = 1; half < kPerLane; half *= 2) {
#pragma unroll
      for (int k = 0; k < kPerLane; k += 2 * half) {
        const CompensatedSum left = own_[k];
        own_[k] = left + own_[k + half];
        own_[k + half] = left;
      }
    }
    GCMAP_FOR (level, kLaneLevels) {
      siblings_[level] = {__shfl_xor_sync(kWholeWarp, own_[0].value, 1 << level),
                          __shfl_xor_sync(kWholeWarp, own_[0].error, 1 << level)};
      own_[0] = own_[0] + siblings_[level];
    }
  }

  // The first lane stores the root.
  GCMAP_INLINE void store_total(CompensatedSum& total) const {
    if (first() == 0) total = own_[0];
  }

  // Stores the sum before each leaf. `before` is that before the first.
  GCMAP_INLINE void store_prefixes(CompensatedSum before, CompensatedSum* prefixes) {
#pragma unroll
    for (int level = kLaneLevels - 1; level >= 0; --level)
      before = before + ((threadIdx.x >> level & 1) != 0 ? siblings_[level] : CompensatedSum());
    own_[0] = before;
#pragma unroll
    for (int half = kPerLane / 2; half > 0; half /= 2) {
#pragma unroll
      for (int k = 0; k < kPerLane; k += 2 * half) own_[k + half] = own_[k] + own_[k + half];
    }
    GCMAP_FOR (k, kPerLane)
      if (first() + k < count_) prefixes[first() + k] = own_[k];
  }

 private:
  static constexpr int kPerLane = at_least_one(Leaves / kWarp);
  static constexpr int kLaneLevels = log2_of(Leaves / kPerLane);

  GCMAP_INLINE static int first() { return int(threadIdx.x % kWarp) * kPerLane; }

  int count_;
  CompensatedSum own_[kPerLane];
  CompensatedSum siblings_[at_least_one(kLaneLevels)];
};

// For an on-chip kernel, after the update pass's reduction. Each block does all of it, so the team need not meet again.
// `warp` is the index among the team's warps in this block, and synchronise() a barrier for those.
template <class Synchronise>
GCMAP_INLINE void scan_totals_in_block(const BatchView& batch, u64 member, int phase, u32 warp,
                                       Synchronise synchronise) {
  constexpr int kParents = divide_up(kTeamTiles, kNodesPerWarp);
  constexpr int kChildren = min_of(ceil_power_of_two(kTeamTiles), kNodesPerWarp);
  static_assert(kWindows == 0 || kParents <= kNodesPerWarp);
  const int tiles = int(divide_up(batch.own_maps, kTile));
  const auto for_each = [&](int per_window, auto work) {
#pragma unroll 1
    for (int job = int(warp); job < kWindows * per_window; job += kWarps)
      work(WindowMemory(batch, member, job / per_window), job % per_window);
    synchronise();
  };
  const auto tiles_of = [&](const WindowMemory& memory, int parent) {
    const double* totals = memory.totals(phase) + parent * kChildren;
    return WarpScan<kChildren>(tiles - parent * kChildren, [&](int k) { return CompensatedSum::of(totals[k]); });
  };
  const auto scan_top = [](const WindowMemory& memory, auto top, CompensatedSum* prefixes) {
    top.store_total(memory.ring());
    top.store_prefixes({}, prefixes);
  };
  if constexpr (kParents == 1) {
    for_each(1, [&](const WindowMemory& memory, int) { scan_top(memory, tiles_of(memory, 0), memory.prefixes()); });
  } else {
    for_each(kParents, [&](const WindowMemory& memory, int k) { tiles_of(memory, k).store_total(memory.nodes()[k]); });
    for_each(1, [&](const WindowMemory& memory, int) {
      scan_top(memory, WarpScan<ceil_power_of_two(kParents)>(kParents, [&](int k) { return memory.nodes()[k]; }),
               memory.nodes());
    });
    for_each(kParents, [&](const WindowMemory& memory, int k) {
      tiles_of(memory, k).store_prefixes(memory.nodes()[k], memory.prefixes() + k * kChildren);
    });
  }
}

}  // namespace gcmap::kernels
