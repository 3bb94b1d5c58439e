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
  GCMAP_INLINE double* running(int phase) const { return first_ + layout_.running(u32(phase) % 2); }
  GCMAP_INLINE double* totals(int phase) const { return first_ + layout_.totals(u32(phase) % 2); }
  GCMAP_INLINE CompensatedSum* prefixes() const { return compensated(WindowLayout::kPrefixes); }
  GCMAP_INLINE CompensatedSum& ring() const { return prefixes()[kIsOnChip ? kTeamTiles : layout_.tiles]; }
  GCMAP_INLINE CompensatedSum* nodes() const { return compensated(kInShared.nodes()); }  // only on the chip

  GCMAP_INLINE const double* running_at(int end, int phase) const {
    return first_ + layout_.running_at(end, u32(phase) % 2);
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
GCMAP_INLINE void scan_tile(const MapIndices& tile, const WindowMemory& memory, int phase, TermAt term_at) {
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
    if (has_map(row)) memory.running(phase)[tile.first + row * kWarp] = before + sums[row];
    before += __shfl_sync(kWholeWarp, sums[row], kWarp - 1);
  }
  if (has_map(0)) memory.totals(phase)[tile.first / kTile] = before;
}

// A tile can be scanned only when all its groups have their terms. Until then those wait in the place of the sums.
GCMAP_INLINE void store_window_terms(const PerMap<double>& terms, const MapIndices& indices, int window, int phase) {
  const WindowMemory memory(indices.batch, indices.member, window);
  if constexpr (kGroups == 1) {
    scan_tile(indices, memory, phase, [&](int row) { return terms[row]; });
  } else {
    GCMAP_FOR (j, kRowsPerGroup)
      if (indices.has_map(j)) memory.running(phase)[indices.first + MapIndices::offset(j)] = terms[j];
  }
}

// The update pass calls this after the last group of a tile.
GCMAP_INLINE void scan_stored_terms(const MapIndices& tile, int phase) {
#pragma unroll 1
  for (int window = 0; kGroups > 1 && window < kWindows; ++window) {
    const WindowMemory memory(tile.batch, tile.member, window);
    scan_tile(tile, memory, phase, [&](int row) { return memory.running(phase)[tile.first + row * kWarp]; });
  }
}

// The ends of the windows of a thread's maps in one group.
class WindowEnds {
 public:
  GCMAP_INLINE WindowEnds(MapIndex radius, const MapIndices& indices, int window, int phase)
      : indices_(indices), memory_(indices.batch, indices.member, window), phase_(phase) {
    const BatchView& batch = indices.batch;
    const auto maps = MapIndex(batch.maps);
    const auto first = MapIndex(kFullRows > 0 ? indices.first : min(indices.first, batch.own_maps - 1));
    GCMAP_FOR (e, kWindowEnds) {
      const WindowEnd<MapIndex> end(e, radius, maps, kIsOnChip ? 0 : MapIndex(batch.first_map), memory_.is_split());
      const bool has_wrapped = end.has_wrapped(first, maps);
      position_[e] = end.position(first, has_wrapped);
      laps_[e] = end.laps + (has_wrapped ? 1 : 0);
      until_wrap_[e] = int(min(maps - end.start - first + (has_wrapped ? maps : 0), MapIndex(kTile)));
      jump_ = end.jump;
    }
  }

  // Whether an end may pass from the last map of the ring to the first.
  GCMAP_INLINE bool may_wrap() const { return min(until_wrap_[0], until_wrap_[1]) < kTile; }

  // Padding gets the mean of a map that exists.
  GCMAP_INLINE void means(PerMap<double>& out, WindowSize size) const {
    const CompensatedSum ring = memory_.ring();
    GCMAP_FOR (j, kRowsPerGroup) {
      const int offset = indices_.contributes(j) ? MapIndices::offset(j) : 0;
      double running[kWindowEnds];
      CompensatedSum prefix[kWindowEnds];
      bool wraps = laps_[0] != laps_[1];
      GCMAP_FOR (e, kWindowEnds) {
        const bool has_wrapped = offset >= until_wrap_[e];
        const MapIndex position = position_[e] + (has_wrapped ? jump_ : 0) + offset;
        running[e] = memory_.running_at(e, phase_)[position];
        prefix[e] = memory_.prefixes_at(e)[position >> kTileBits];
        wraps ^= has_wrapped;
      }
      out[j] = window_mean(running[0], running[1], tiles_between(prefix[0], prefix[1], wraps ? ring : CompensatedSum()),
                           size);
    }
  }

  // The same with far fewer instructions, if no end wraps. Each end then enters at most one further tile, so the maps
  // have at most three different sums of tiles.
  GCMAP_INLINE void means_without_wrapping(PerMap<double>& out, WindowSize size) const {
    const double* running[kWindowEnds];
    const CompensatedSum* prefixes[kWindowEnds];
    int until_tile[kWindowEnds];
    GCMAP_FOR (e, kWindowEnds) {
      running[e] = memory_.running_at(e, phase_) + position_[e];
      prefixes[e] = memory_.prefixes_at(e) + (position_[e] >> kTileBits);
      until_tile[e] = kTile - int(position_[e] & (kTile - 1));
    }
    const CompensatedSum ring = laps_[0] != laps_[1] ? memory_.ring() : CompensatedSum();
    const int leading = until_tile[0] < until_tile[1] ? 0 : 1;
    const CompensatedSum early = tiles_between(prefixes[0][0], prefixes[1][0], ring);
    const CompensatedSum middle = tiles_between(prefixes[0][1 - leading], prefixes[1][leading], ring);
    const CompensatedSum late = tiles_between(prefixes[0][1], prefixes[1][1], ring);
    GCMAP_FOR (j, kRowsPerGroup) {
      const int offset = MapIndices::offset(j);
      const bool is_early = offset < min(until_tile[0], until_tile[1]);
      const bool is_late = offset >= max(until_tile[0], until_tile[1]);
      out[j] = window_mean(running[0][offset], running[1][offset],
                           {is_early  ? early.value
                            : is_late ? late.value
                                      : middle.value,
                            is_early  ? early.error
                            : is_late ? late.error
                                      : middle.error},
                           size);
    }
  }

 private:
  const MapIndices& indices_;
  WindowMemory memory_;
  int phase_;
  MapIndex jump_;
  // For the thread's first map.
  MapIndex position_[kWindowEnds];
  int laps_[kWindowEnds];
  int until_wrap_[kWindowEnds];  // at most kTile
};

// Sets `out` to the means over the windows of the thread's maps.
GCMAP_INLINE void window_means(PerMap<double>& out, double radius, double reciprocal, const MapIndices& indices,
                               int window, int phase) {
  // This hides that the positions are the same at every step. The compiler would otherwise keep them all in registers.
  asm volatile("" : "+d"(radius));
  const WindowEnds ends(MapIndex(radius), indices, window, phase);
  const WindowSize size{2 * radius + 1, reciprocal};
  constexpr bool kWrapsOften = kIsOnChip && kTeamTiles <= 4;
  kWrapsOften || __any_sync(kWholeWarp, ends.may_wrap()) ? ends.means(out, size)
                                                         : ends.means_without_wrapping(out, size);
}

}  // namespace gcmap::kernels
