// A team is the set of threads that steps one member in an on-chip kernel. It is part of a warp, a warp or a block in
// the batched kernel, and a cluster or some blocks of a cooperative launch in the resident kernel.
//
// Each warp has kTiles consecutive tiles, and reduces them in registers and with shuffles. If the team is larger, the
// warps of a block then exchange their results through shared memory, with one __syncthreads(), and the blocks exchange
// theirs through a BlockReducer. No thread gets the root before all have contributed, so a reduction is also a barrier
// for the team.
#pragma once

#include "kernels/block_reducer.cuh"
#include "kernels/ghost_exchange.cuh"
#include "kernels/histograms.cuh"
#include "kernels/tile.cuh"

namespace gcmap::kernels {

// Teams of a warp or less share a block, and need no barrier across it.
constexpr bool kWarpTeam = kWarps == 1 && kBlockExchange == BlockExchange::none;

class Team {
 public:
  GCMAP_INLINE explicit Team(const OnChipLaunch& launch)
      : launch_(launch), warp_(warp_in_block()), ghosts_(launch), block_reducer_(launch, warp_) {}

  // Calls work(member, active) for each member that this team steps. Shuffles need whole warps, so the spare teams of
  // the last warp repeat the last member with `active` false; these are the idle teams. A cooperative launch is limited
  // to the blocks that can run at once, so there each team steps several members, one after the other.
  template <class Work>
  GCMAP_INLINE void for_each_member(Work work) {
    const u64 members = launch_.batch.members;
    if constexpr (kWarpTeam) {
      const u64 first = (u64(blockIdx.x) * kThreads + warp_ * kWarp) / kLanes;
      const u64 member = first + threadIdx.x % kWarp / kLanes;
      if (first >= members) return;
      work(min(member, members - 1), kLanes == kWarp || member < members);
    } else if constexpr (kBlockExchange == BlockExchange::grid) {
      for (u64 member = blockIdx.x / blocks(); member < members; member += gridDim.x / blocks()) work(member, true);
    } else {
      work(blockIdx.x / blocks(), true);
    }
    block_reducer_.wait_before_exit();
  }

  GCMAP_INLINE int lane() const { return threadIdx.x % kLanes; }
  GCMAP_INLINE bool is_recorder() const { return warp() == 0; }
  // This thread's maps in one of the kTiles tiles of its warp.
  GCMAP_INLINE MapIndices tile(u64 member, bool active, int tile_in_warp) const {
    return MapIndices::of_tile(launch_.batch, member, warp() * kTiles + tile_in_warp, lane(), active);
  }

  GCMAP_INLINE SharedCounts shared_counts() const {
    return kWarpTeam ? SharedCounts(threadIdx.x / kLanes, lane(), kLanes) : SharedCounts(0, threadIdx.x, kThreads);
  }
  // A barrier for those of the team's threads that are in this block.
  GCMAP_INLINE static void synchronise_in_block() { kWarpTeam ? __syncwarp() : __syncthreads(); }

  // Returns the root of each reduction of pass P, in every thread of the team. tile(k) returns the partial results of
  // the k-th tile of the calling warp. For the update pass, this also exchanges the edges of step t between the blocks.
  template <int P, class Tile>
  GCMAP_INLINE Partials<P> reduce(Tile tile, u64 t = 0) {
    const Partials<P> nodes =
        add_in_pairs<kTiles>(tile, [](const Partials<P>& a, const Partials<P>& b) { return a + b; });
    if constexpr (kWarpTeam || Partials<P>::kCount == 0) {
      if (kUsesGlobalExchange || kEdgesInShared) __syncwarp();
      return nodes;
    } else {
      auto& warp_partials = shared_partials()[buffer_ ^= 1];
      if (lane() == 0)
        GCMAP_FOR (k, Partials<P>::kCount) warp_partials[k][warp_] = nodes.value[k];
      __syncthreads();
      if constexpr (P == kUpdatePass) ghosts_.begin(t);
      const Partials<P> roots = block_reducer_.roots<P>(
          [&](int k) { return WarpTree<kWarps>::root(Partials<P>::kind(k), warp_partials[k], kWarps); });
      if constexpr (P == kUpdatePass) ghosts_.end();
      return roots;
    }
  }

 private:
  using WarpPartials = double[model::kMaxReductions][ceil_power_of_two(kWarps)];

  // Successive reductions alternate between two buffers, so that no second barrier is needed before one is overwritten.
  GCMAP_INLINE static WarpPartials* shared_partials() {
    alignas(16) __shared__ WarpPartials warp_partials[2];
    return warp_partials;
  }
  // The index of this warp in the team.
  GCMAP_INLINE u32 warp() const { return kWarpTeam ? 0 : blockIdx.x % blocks() * kWarps + warp_; }
  GCMAP_INLINE u32 blocks() const { return kBlockExchange == BlockExchange::none ? 1 : launch_.blocks_per_team; }

  const OnChipLaunch& launch_;
  u32 warp_;                                                                     // the index of this warp in its block
  GhostExchange<kEdgesInShared ? kBlockExchange : BlockExchange::none> ghosts_;  // before `block_reducer_`
  BlockReducer<kBlockExchange> block_reducer_;
  int buffer_ = 0;
};

}  // namespace gcmap::kernels
