// A team is the set of threads that steps one member in an on-chip kernel. It is part of a warp, a warp or a block in
// the batched kernel, and a cluster or some blocks of a cooperative launch in the resident kernel.
//
// Each warp has kTiles consecutive tiles, and reduces each in registers and with shuffles. If the team is larger, the
// warps of a block then put their results in shared memory. After one __syncthreads() they are combined into the
// block's nodes of the reduction tree, which the blocks exchange through a BlockReducer. No thread gets the root before
// all have contributed, so a reduction is also a barrier for the team.
//
// A node has a power of two of tiles. So that a system of any size can use nearly all multiprocessors, a block of a
// cooperative launch may have several nodes, kNodes. Other blocks have one.
#pragma once

#include "kernels/block_reducer.cuh"
#include "kernels/ghost_exchange.cuh"
#include "kernels/histograms.cuh"
#include "kernels/tile.cuh"

namespace gcmap::kernels {

// Teams of a warp or less share a block, and need no barrier across it.
constexpr bool kWarpTeam = kWarps == 1 && kBlockExchange == BlockExchange::none;

// Where a warp keeps its tiles (see resident_state.cuh). The first are in registers, at least in part. The index of
// those must be known at compile time. The next are in shared memory, and the last kStreamedTiles in global memory.
enum class Place { registers, shared, global };
template <Place>
struct In {};
constexpr int kTilesOnChip = kTiles - kStreamedTiles;
constexpr int kRegisterTiles = kTilesOnChip - kSharedGroups / kGroups;

// In place of the index of a pass, this stands for one sum whose result is not used.
constexpr int kDummySum = -1;
template <>
struct Reductions<kDummySum> {
  static constexpr int kCount = 1;
  GCMAP_INLINE static constexpr Combine kind(int /*k*/) { return Combine::sum; }
};

// And this stands for a visit of the maps that reduces nothing.
constexpr int kNoSums = -2;

template <>
struct Reductions<kNoSums> {
  static constexpr int kCount = 0;
  GCMAP_INLINE static constexpr Combine kind(int /*k*/) { return Combine::sum; }
};

class Team {
 public:
  GCMAP_INLINE explicit Team(const OnChipLaunch& launch)
      : launch_(launch),
        warp_(warp_in_block()),
        warp_in_team_(find_warp_in_team()),
        ghosts_(launch),
        block_reducer_(launch, warp_) {}

  // Calls work(member, active) for each member that this team steps. Shuffles need whole warps, so the spare teams of
  // the last warp repeat the last member with `active` false; these are the idle teams. A cooperative launch is limited
  // to the blocks that can run at once, so there each team steps several members, one after the other.
  template <class Work>
  GCMAP_INLINE void for_each_member(Work work) {
    const bool is_listed = model::kStops && launch_.running != nullptr;
    const u64 members = is_listed ? launch_.running[0] : launch_.batch.members;
    const auto member_at = [&](u64 k) { return is_listed ? launch_.running[1 + k] : k; };
    if constexpr (kWarpTeam) {
      const u64 first = (u64(blockIdx.x) * kThreads + warp_ * kWarp) / kLanes;
      const u64 k = first + threadIdx.x % kWarp / kLanes;
      if (first >= members) return;
      work(member_at(min(k, members - 1)), kLanes == kWarp || k < members);
    } else if constexpr (kBlockExchange == BlockExchange::grid) {
      for (u64 k = blockIdx.x / blocks(); k < members; k += gridDim.x / blocks()) work(member_at(k), true);
    } else if (const u64 k = blockIdx.x / blocks(); !is_listed || k < members) {
      work(member_at(k), true);
    }
    block_reducer_.wait_before_exit();
  }

  GCMAP_INLINE int lane() const { return threadIdx.x % kLanes; }
  GCMAP_INLINE bool is_recorder() const { return warp_in_team_ == 0; }
  GCMAP_INLINE u32 block() const { return warp_in_team_ / kWarps; }  // within the team
  // How often its blocks have exchanged their sums in this launch.
  GCMAP_INLINE u32 rounds() const { return block_reducer_.rounds(); }
  // The index of this warp among those that the team has in this block.
  GCMAP_INLINE u32 warp() const { return kWarpTeam ? 0 : warp_; }
  // This thread's maps in one of the kTiles tiles of its warp.
  GCMAP_INLINE MapIndices tile(u64 member, bool active, int tile_in_warp) const {
    return MapIndices::of_tile(launch_.batch, member, warp_in_team_ * kTiles + tile_in_warp, lane(), active);
  }

  GCMAP_INLINE SharedCounts shared_counts() const {
    return kWarpTeam ? SharedCounts(threadIdx.x / kLanes, lane(), kLanes) : SharedCounts(0, threadIdx.x, kThreads);
  }
  // A barrier for those of the team's threads that are in this block.
  GCMAP_INLINE static void synchronise_in_block() { kWarpTeam ? __syncwarp() : __syncthreads(); }

  // Returns the root of each reduction of pass P, in every thread of the team. tile(k, place) returns this lane's
  // partial results for the k-th tile of the calling warp. `place` is the `In` that says where that tile is. For the
  // update pass, this also exchanges the edges of that substep between the blocks. Before a block exchanges anything,
  // all its threads call send().
  template <int P, class Tile, class Send>
  GCMAP_INLINE Partials<P> reduce(Tile tile, u64 substep, Send send) {
    if constexpr (Partials<P>::kCount == 0) {
      for_each_tile(tile);
      return {};
    } else if constexpr (kWarpTeam) {
      const auto fold = [&](int k) {
        const Partials<P, model::Real> of_lane =
            k < kRegisterTiles ? tile(k, In<Place::registers>{}) : tile(k, In<Place::shared>{});
        Partials<P> nodes;
        GCMAP_FOR (r, Partials<P>::kCount) nodes.value[r] = fold_lanes(Partials<P>::kind(r), of_lane.value[r]);
        return nodes;
      };
      const Partials<P> roots =
          add_in_pairs<kTiles>(fold, [](const Partials<P>& a, const Partials<P>& b) { return a + b; });
      if (kUsesGlobalExchange || kEdgesInShared) __syncwarp();
      return roots;
    } else {
      using Lanes = ReductionLanes<P>;
      constexpr int kNodeTiles = kWarps * kTiles / kNodes;
      auto& tiles = tile_results()[(buffer_ ^= 1) % kBuffers];
      put_tiles<P>(tile, [&](int r, int k) { return &tiles.of[r][warp_ * kTiles + k]; });
      __syncthreads();
      send();
      constexpr bool kHasEdges = P == kUpdatePass || P == kWithoutPeriodic;
      if constexpr (kHasEdges) ghosts_.begin(substep);
      const Partials<P> roots = block_reducer_.roots<P>(
          [&](int r, u32 node) { return Lanes::template root<kNodeTiles>(r, tiles.of[r] + node * kNodeTiles); });
      if constexpr (kHasEdges) ghosts_.end();
      return roots;
    }
  }

  // A barrier for the whole team. A step without reductions needs it if the team reads the history of a field.
  GCMAP_INLINE void synchronise() {
    reduce<kDummySum>([](int, auto) { return Partials<kDummySum, model::Real>{}; }, 0, [] {});
  }

 private:
  // Successive reductions alternate between two buffers, so that no second barrier is needed before one is overwritten.
  // The exchange between the blocks of a cooperative launch has that barrier anyway.
  static constexpr int kBuffers = kBlockExchange == BlockExchange::grid ? 1 : 2;

  GCMAP_INLINE static SharedNodes<kWarps * kTiles>* tile_results() {
    __shared__ SharedNodes<kWarps * kTiles> buffers[kBuffers];
    return buffers;
  }

  // Folds the lanes of each tile k, and puts the result of reduction r at place(r, k). Folding several values at once
  // saves shuffles. Those are the reductions, or if there is only one, two tiles.
  template <int P, class Tile, class PlaceOf>
  GCMAP_INLINE void put_tiles(Tile tile, PlaceOf place) {
    if constexpr (Partials<P>::kCount == 1 && kUnrollsTiles && kTiles % 2 == 0) {
      model::Real pair[2];
      for_each_tile([&](int k, auto in) {
        pair[k % 2] = tile(k, in).value[0];
        if (k % 2 == 0) return;
        constexpr int kHalf = kWarp / 2;
        store_shared_if(lane() % kHalf == 0, place(0, k - 1 + lane() / kHalf),
                        fold_lanes_in_halves(Partials<P>::kind(0), pair));
      });
    } else {
      for_each_tile([&](int k, auto in) {
        fold_lanes_of_each<0, Partials<P>::kCount>(tile(k, in), [&](int r) { return place(r, k); });
      });
    }
  }

  // Successive passes take the streamed tiles in opposite directions, so each begins with those that are still in L2.
  // Each warp turns to its tiles on the chip at a different point, so that the others keep the memory busy meanwhile.
  template <class Visit>
  GCMAP_INLINE void for_each_tile(Visit visit) {
    const auto visit_on_chip = [&] {
      if constexpr (kRegisterTiles > 0)
        GCMAP_FOR (k, kRegisterTiles) visit(k, In<Place::registers>{});
      if constexpr (kRegisterTiles < kTilesOnChip) {
#pragma unroll(kUnrollsTiles ? kTiles : 1)
        for (int k = kRegisterTiles; k < kTilesOnChip; ++k) visit(k, In<Place::shared>{});
      }
    };
    if constexpr (kStreamedTiles == 0) {
      visit_on_chip();
    } else {
      goes_backwards_ = !goes_backwards_;
      const int turn = warp_ * (kStreamedTiles + 1) / kWarps;
#pragma unroll 1
      for (int done = 0; done <= kStreamedTiles; ++done) {
        if (done == turn) visit_on_chip();
        if (done < kStreamedTiles)
          visit(goes_backwards_ ? kTiles - 1 - done : kTilesOnChip + done, In<Place::global>{});
      }
    }
  }

  // The shuffle keeps the compiler from repeating the division at every step.
  GCMAP_INLINE u32 find_warp_in_team() const {
    if (kBlockExchange == BlockExchange::none) return kWarpTeam ? 0 : warp_;
    return __shfl_sync(kWholeWarp, blockIdx.x % blocks() * kWarps + warp_, 0);
  }
  GCMAP_INLINE u32 blocks() const { return kBlockExchange == BlockExchange::none ? 1 : launch_.blocks_per_team; }

  const OnChipLaunch& launch_;
  u32 warp_;  // the index of this warp in its block
  u32 warp_in_team_;
  GhostExchange<kEdgesInShared ? kBlockExchange : BlockExchange::none> ghosts_;  // before `block_reducer_`
  BlockReducer<kBlockExchange> block_reducer_;
  u32 buffer_ = 0;
  bool goes_backwards_ = false;
};

}  // namespace gcmap::kernels
