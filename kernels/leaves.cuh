// Reduces the values of a streaming block's threads to one node of the reduction tree, and writes it to global memory.
//
// Each warp folds its lanes with shuffles, and leaves the results in shared memory. After a __syncthreads(), thread k
// combines the warps' results of reduction k.
#pragma once

#include "kernels/step_state.cuh"

namespace gcmap::kernels {

template <int P>
class LeafWriter {
 public:
  GCMAP_INLINE LeafWriter(const StreamingLaunch& launch, BlockNode block)
      : out_(launch.out + u64(block.member) * kCount * launch.out_pitch + block.node), pitch_(launch.out_pitch) {}

  // All threads of the block must call this.
  GCMAP_INLINE void write(const Partials<P, model::Real>& of_lane) const {
    if constexpr (kCount > 0 && !kIsOnlyByPopulation<P>) write_from<0>(of_lane);
  }

 private:
  static constexpr int kCount = Reductions<P>::kCount;
  // A kernel may have only 48 KB of shared memory, so the reductions take turns, this many at a time.
  static constexpr int kPerRound = kCount < 112 ? at_least_one(kCount) : 112;
  static constexpr bool kAreAllSums = are_all_sums<P>();
  using WarpResults = double[kWarps][kPerRound];

  GCMAP_INLINE static WarpResults& warp_results() {
    alignas(16) __shared__ WarpResults results;
    return results;
  }

  template <int First>
  GCMAP_INLINE void write_from(const Partials<P, model::Real>& of_lane) const {
    constexpr int kEnd = First + kPerRound < kCount ? First + kPerRound : kCount;
    fold_lanes_of_each<First, kEnd>(of_lane, [](int k) { return &warp_results()[threadIdx.x / kWarp][k - First]; });
    __syncthreads();
#pragma unroll 1
    for (int k = First + int(threadIdx.x); k < kEnd; k += int(blockDim.x)) {
      const Combine kind = kAreAllSums ? Combine::sum : Reductions<P>::kind(k);
      out_[k * pitch_] = add_in_pairs<kWarps>(
          [&](int warp) { return warp * kWarp < blockDim.x ? warp_results()[warp][k - First] : neutral(kind); },
          [&](double a, double b) { return combine(kind, a, b); });
    }
    if constexpr (kEnd < kCount) {
      __syncthreads();
      write_from<kEnd>(of_lane);
    }
  }

  double* out_;
  u64 pitch_;
};

}  // namespace gcmap::kernels
