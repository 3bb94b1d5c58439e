// The threads that hold one system on the chip: part of a warp, a block, a cluster of blocks or a share of the grid.
#pragma once

#include "kernels/block_reducer.cuh"
#include "kernels/tile.cuh"

namespace gcmap::kernels {

// Teams of a warp or less share a block, and never wait for each other.
constexpr bool kWarpTeam = kWarps == 1 && kBlockExchange == BlockExchange::none;

class Team {
 public:
  GCMAP_INLINE explicit Team(const OnChipLaunch& launch)
      : launch_(launch), warp_(warp_in_block()), block_reducer_(launch, warp_) {}

  // work(member, active) for each member of this team. The teams that fill up a last warp repeat the last member,
  // inactive. A cooperative launch cannot have a team for each member, so there they take turns.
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
  // Each warp holds kTiles neighbouring tiles.
  GCMAP_INLINE MapIndices tile(u64 member, bool active, int tile_in_warp) const {
    return MapIndices::of_tile(launch_.batch, member, warp() * kTiles + tile_in_warp, lane(), active);
  }

  // The roots of the tree, in every thread of the team, from tile(own), the nodes of each warp's tiles.
  template <int P, class Tile>
  GCMAP_INLINE Partials<P> reduce(Tile tile) {
    const Partials<P> nodes =
        add_in_pairs<kTiles>(tile, [](const Partials<P>& a, const Partials<P>& b) { return a + b; });
    if constexpr (kWarpTeam || Partials<P>::kCount == 0) {
      if (kUsesGlobalExchange) __syncwarp();
      return nodes;
    } else {
      auto& warp_partials = shared_partials()[buffer_ ^= 1];
      if (lane() == 0)
        GCMAP_FOR (k, Partials<P>::kCount) warp_partials[k][warp_] = nodes.value[k];
      __syncthreads();
      return block_reducer_.roots<P>(
          [&](int k) { return WarpTree<kWarps>::root(Partials<P>::kind(k), warp_partials[k], kWarps); });
    }
  }

 private:
  using WarpPartials = double[model::kMaxReductions][ceil_power_of_two(kWarps)];

  // Two sets, used in turn, so that one barrier a round is enough.
  GCMAP_INLINE static WarpPartials* shared_partials() {
    alignas(16) __shared__ WarpPartials warp_partials[2];
    return warp_partials;
  }
  GCMAP_INLINE u32 warp() const { return kWarpTeam ? 0 : blockIdx.x % blocks() * kWarps + warp_; }
  GCMAP_INLINE u32 blocks() const { return kBlockExchange == BlockExchange::none ? 1 : launch_.blocks_per_team; }

  const OnChipLaunch& launch_;
  u32 warp_;  // in the block
  BlockReducer<kBlockExchange> block_reducer_;
  int buffer_ = 0;
};

}  // namespace gcmap::kernels
