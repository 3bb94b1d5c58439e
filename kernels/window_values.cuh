// The two parts of a window's sum that the maps compute (see shared/window.hpp): the update pass stores the running
// sums of each tile, and a map later subtracts those at its window's two ends. window_tree.cuh has the part between.
//
// There is no barrier here: the caller must order the writes of a step before their reads.
#pragma once

#include "kernels/map_indices.cuh"
#include "kernels/shared/window.hpp"

namespace gcmap::kernels {

// One window of one member. A team of one block has all of it in shared memory. The blocks of a larger team each have
// their own prefixes there, and the streaming kernels nothing.
class WindowMemory {
 public:
  GCMAP_INLINE WindowMemory(const BatchView& batch, u64 member, int window)
      : layout_(kIsInShared ? kInShared : WindowLayout::of(batch.own_maps, !kIsOnChip && batch.split)),
        shared_(shared_tables() + kSharedWindowsOffset + window * kSharedWindowSize),
        first_(kIsInShared ? shared_ : batch.windows + (member * kWindows + window) * layout_.size()) {}

  GCMAP_INLINE bool is_split() const { return layout_.is_split; }
  GCMAP_INLINE double* running(u64 substep) const { return first_ + layout_.running(substep % 2); }
  GCMAP_INLINE double* totals(u64 substep) const { return first_ + layout_.totals(substep % 2); }
  GCMAP_INLINE CompensatedSum* prefixes() const { return compensated(WindowLayout::kPrefixes); }
  GCMAP_INLINE CompensatedSum& ring() const { return prefixes()[kIsOnChip ? kTeamTiles : layout_.tiles]; }
  GCMAP_INLINE CompensatedSum* nodes() const { return compensated(kInShared.nodes()); }  // only on the chip

  GCMAP_INLINE const double* running_at(int end, u64 substep) const {
    return first_ + layout_.running_at(end, substep % 2);
  }
  GCMAP_INLINE const CompensatedSum* prefixes_at(int end) const { return compensated(layout_.prefixes_at(end)); }

 private:
  static constexpr bool kIsInShared = kIsOnChip && kBlockExchange == BlockExchange::none;
  static constexpr WindowLayout kInShared{kTeamTiles, u64(kTeamTiles) * kRows* kWarp, false};

  GCMAP_INLINE CompensatedSum* compensated(u64 place) const {
    return reinterpret_cast<CompensatedSum*>((kIsOnChip ? shared_ : first_) + place);
  }

  WindowLayout layout_;
  double* shared_;
  double* first_;
};

// Stores the running sums and the total of a tile. term_at(row) is this lane's term, and is called only where it has
// a map. The whole warp must call this.
template <class TermAt>
GCMAP_INLINE void scan_tile(const MapIndices& tile, const WindowMemory& memory, u64 substep, TermAt term_at) {
  static_assert(kScannedRow == kWarp);
  const auto has_map = [&](int row) { return row < kFullRows || row * kWarp < tile.remaining; };
  const u32 lane = threadIdx.x % kWarp;
  double sums[kRows];
  GCMAP_FOR (row, kRows) sums[row] = has_map(row) ? term_at(row) : 0;
  double before = 0;
  GCMAP_FOR (row, kRows) {
#pragma unroll
    for (int distance = 1; distance < kWarp; distance *= 2) {
      const double earlier = __shfl_up_sync(kWholeWarp, sums[row], distance);
      if (lane >= distance) sums[row] += earlier;
    }
    if (has_map(row)) memory.running(substep)[tile.first + row * kWarp] = before + sums[row];
    before += __shfl_sync(kWholeWarp, sums[row], kWarp - 1);
  }
  if (has_map(0)) memory.totals(substep)[tile.first / kTile] = before;
}

// A tile can be scanned only when all its groups have their terms. Until then those wait in the place of the sums.
GCMAP_INLINE void store_window_terms(const PerMap<double>& terms, const MapIndices& indices, int window, u64 substep) {
  const WindowMemory memory(indices.batch, indices.member, window);
  if constexpr (kGroups == 1) {
    scan_tile(indices, memory, substep, [&](int row) { return terms[row]; });
  } else {
    GCMAP_FOR (j, kRowsPerGroup)
      if (indices.has_map(j)) memory.running(substep)[indices.first + MapIndices::offset(j)] = terms[j];
  }
}

// The update pass calls this after the last group of a tile.
GCMAP_INLINE void scan_stored_terms(const MapIndices& tile, u64 substep) {
#pragma unroll 1
  for (int window = 0; kGroups > 1 && window < kWindows; ++window) {
    const WindowMemory memory(tile.batch, tile.member, window);
    scan_tile(tile, memory, substep, [&](int row) { return memory.running(substep)[tile.first + row * kWarp]; });
  }
}

// Sets `out` to the sums over the windows of the thread's maps. Padding gets that of a map which exists.
GCMAP_INLINE void window_sums(PerMap<double>& out, double radius, const MapIndices& indices, int window, u64 substep) {
  const BatchView& batch = indices.batch;
  const WindowMemory memory(batch, indices.member, window);
  // This hides that the positions are the same at every step. The compiler would otherwise keep them all in registers.
  asm volatile("" : "+d"(radius));
  const auto maps = MapIndex(batch.maps);
  const auto first = MapIndex(kFullRows > 0 ? indices.first : min(indices.first, batch.own_maps - 1));
  const auto place_of = [&](int end) {
    return WindowEnd<MapIndex>(end, MapIndex(radius), maps, kIsOnChip ? 0 : MapIndex(batch.first_map),
                               memory.is_split());
  };
  const WindowEnd<MapIndex> places[kWindowEnds] = {place_of(0), place_of(1)};
  int until_wrap[kWindowEnds];
  GCMAP_FOR (end, kWindowEnds)
    until_wrap[end] = int(max(MapIndex(0), min(maps - places[end].start - first, MapIndex(kTile))));
  const CompensatedSum ring = memory.ring();

  GCMAP_FOR (j, kRowsPerGroup) {
    const int offset = indices.contributes(j) ? MapIndices::offset(j) : 0;
    double running[kWindowEnds];
    CompensatedSum prefix[kWindowEnds];
    int laps[kWindowEnds];
    GCMAP_FOR (end, kWindowEnds) {
      const bool has_wrapped = offset >= until_wrap[end];
      const MapIndex position = places[end].position(first, has_wrapped) + offset;
      running[end] = memory.running_at(end, substep)[position];
      prefix[end] = memory.prefixes_at(end)[position >> kTileBits];
      laps[end] = places[end].laps + (has_wrapped ? 1 : 0);
    }
    const CompensatedSum tiles = tiles_between(prefix[0], prefix[1], laps[0] == laps[1] ? CompensatedSum() : ring);
    out[j] = window_sum(running[0], running[1], tiles);
  }
}

}  // namespace gcmap::kernels
