// Which maps a thread works on at a time.
//
// kLanes lanes share a tile, and lane l holds its maps l, l + kLanes, ...: kRows rows in all. So the tile folds in
// registers first and across lanes last. A dear model takes its rows in kGroups groups, to need fewer registers.
// Each group holds both maps of every random pair, and is two subtrees of the fold.
#pragma once

#include "shape.cuh"

namespace gcmap::kernels {

static_assert(kGroups == 1 || (kLanes == kWarp && kRows * kLanes == kTile));
constexpr int kRowsPerGroup = kRows / kGroups;

template <class T>
using PerMap = T[kRowsPerGroup];

struct MapIndices {
  const BatchView& batch;
  u64 member;
  u64 first;      // among this rank's maps
  int remaining;  // maps from the first to the member's end, or to a tile further

  // The sites of one lane in a tile. A team with no member to work on gets no room, and so writes nothing.
  GCMAP_INLINE static MapIndices of_tile(const BatchView& batch, u64 member, u64 tile, int lane, bool active = true) {
    const u64 first = tile * kTile + lane;
    const i64 rest = i64(batch.own_maps - first);
    return {batch, member, first, !active || rest < 0 ? 0 : rest > kTile ? kTile : int(rest)};
  }
  GCMAP_INLINE MapIndices group(int g) const {
    return {batch, member, first + u64(2 * kWarp * g), remaining - 2 * kWarp * g};
  }

  GCMAP_INLINE static constexpr int offset(int j) { return kLanes * (kGroups == 1 ? j : j % 2 + j / 2 * 2 * kGroups); }
  // Whether `distance` is one of the offsets.
  GCMAP_INLINE static bool is_offset(u64 distance) {
    return distance <= offset(kRowsPerGroup - 1) && distance % kLanes == 0 && distance / kWarp % (2 * kGroups) < 2;
  }
  GCMAP_INLINE bool has_map(int j) const { return (kLanes == kWarp && j < kFullRows) || offset(j) < remaining; }
  // As `holds`, but not for an idle team, whose sums do not matter.
  GCMAP_INLINE bool contributes(int j) const { return j < kFullRows || has_map(j); }
};

}  // namespace gcmap::kernels
