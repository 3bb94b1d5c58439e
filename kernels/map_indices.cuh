// Which maps each thread works on.
//
// A tile is shared by kLanes lanes of a warp: all 32, or fewer for a small system. Think of the tile as a matrix of
// kRows rows of kLanes consecutive maps. Lane l has one map of each row: l, l + kLanes, l + 2 kLanes, ... So accesses
// to memory are coalesced, and the reduction tree combines values within a thread first and across lanes last.
//
// To need fewer registers, a thread may process its rows in kGroups groups, one group after the other. The rows are
// assigned to the groups round-robin, two at a time. So a group has both maps that share a Philox block (they are 32
// apart), and its even rows and its odd rows each form one branch of the reduction tree.
#pragma once

#include "shape.cuh"

namespace gcmap::kernels {

static_assert(kGroups == 1 || (kLanes == kWarp && kRows * kLanes == kTile));
static_assert(kLanes == kWarp || kWindows + kPopulations == 0);
constexpr int kRowsPerGroup = kRows / kGroups;

// One value for each map that a thread has in one group.
template <class T>
using PerMap = T[kRowsPerGroup];

// Each system has kCopies consecutive members; see Model::copies in src/model/model.hpp.
GCMAP_INLINE u64 system_of(u64 member) { return member / kCopies; }
GCMAP_INLINE bool is_first_copy(u64 member) { return member % kCopies == 0; }

// Where each block of an on-chip kernel keeps its member's tables for the populations and the windows.
GCMAP_INLINE double* shared_tables() {
  const u32 member_in_block = kThreads > kWarps * kWarp ? threadIdx.x / kWarp : 0;
  return reinterpret_cast<double*>(dynamic_shared_memory() + kSharedTablesOffset) + member_in_block * kSharedTablesSize;
}

// The tables keep the values of this many recent substeps. The update pass reads those of two, and more if it replays.
constexpr int kTablePhases = kIsOnChip ? 2 : kPhases;
GCMAP_INLINE int phase_of(u64 substep) { return int(substep % kTablePhases); }

// The maps that one thread has in one group of a tile. Its j-th map is first + offset(j).
struct MapIndices {
  const BatchView& batch;
  u64 member;
  u64 first;      // counted from this rank's first map
  int remaining;  // the number of maps from `first` to the member's end, capped at one tile; 0 or less if none
  PopulationTile populations;
  bool is_mixed = populations.is_mixed();  // a member of its own, so that a caller can make it a constant

  // The first group of one lane in a tile. An idle team (see Team::for_each_member) gets no maps, so it writes nothing.
  GCMAP_INLINE static MapIndices of_tile(const BatchView& batch, u64 member, u64 tile, int lane, bool active = true) {
    const u64 first = tile * kTile + lane;
    const i64 rest = i64(batch.own_maps - first);
    // A warp beyond the last tile gets the populations of that one.
    const u64 existing = kFullRows > 0 ? tile : min(tile, (batch.own_maps - 1) / kTile);
    return {batch, member, first,
            !active || rest < 0 ? 0
            : rest > kTile      ? kTile
                                : int(rest),
            kPopulations > 0 ? batch.populations.tiles[existing] : PopulationTile()};
  }
  GCMAP_INLINE MapIndices group(int g) const {
    return {batch, member, first + u64(2 * kWarp * g), remaining - 2 * kWarp * g, populations, is_mixed};
  }

  GCMAP_INLINE static constexpr int offset(int j) { return kLanes * (kGroups == 1 ? j : j % 2 + j / 2 * 2 * kGroups); }
  // Whether the j-th map exists, which it may not in a member's last tile.
  GCMAP_INLINE bool has_map(int j) const { return (kLanes == kWarp && j < kFullRows) || offset(j) < remaining; }
  // Like `has_map`, but cheaper, because it may also be true in an idle team. That is harmless for loads and for terms,
  // since such a team's results are discarded.
  GCMAP_INLINE bool contributes(int j) const { return j < kFullRows || has_map(j); }
};

}  // namespace gcmap::kernels
