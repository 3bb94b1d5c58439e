// What all kernels do with a tile: load and store its maps, compute their outputs, and reduce their terms.
//
// Each thread handles its own maps (see map_indices.cuh). Lanes communicate only through warp intrinsics, so all lanes
// of a warp must call `reduce_tile` and `count_histograms` together. There is no barrier here: the caller must order
// the writes of halo values before the neighbours' reads.
#pragma once

#include "kernels/tree.cuh"

namespace gcmap::kernels {

// `buffer` matters only for an array that has two.
template <class T>
GCMAP_INLINE T* array_of(const BatchView& batch, ArrayInfo info, u64 member, u32 buffer) {
  T* array = reinterpret_cast<T*>(batch.arrays + batch.array_pitch * info.bytes_before);
  if (info.is_tangent) return array + member * batch.own_maps;
  return array + (kCopies > 1 && info.changes ? buffer * batch.array_pitch : 0) + system_of(member) * batch.own_maps;
}

// Maps beyond the member's end are padded with a copy of its first map on this rank. An arbitrary value could send the
// whole warp down a slow path at every step.
template <class Wanted>
GCMAP_INLINE void load(model::Maps& maps, const MapIndices& indices, Wanted wanted) {
  maps.each([&]<class T>(ArrayInfo info, PerMap<T>& values) {
    if (!wanted(info)) return;
    const T* array = array_of<T>(indices.batch, info, indices.member, indices.batch.orbit_buffer);
    const T padding = kFullRows >= kRowsPerGroup ? T(0) : array[0];
    GCMAP_FOR (j, kRowsPerGroup)
      values[j] = indices.contributes(j) ? array[indices.first + MapIndices::offset(j)] : padding;
  });
}

template <class Wanted>
GCMAP_INLINE void store(model::Maps& maps, const MapIndices& indices, u32 buffer, Wanted wanted) {
  maps.each([&]<class T>(ArrayInfo info, PerMap<T>& values) {
    if (!wanted(info) || !(info.is_tangent || is_first_copy(indices.member))) return;
    T* array = array_of<T>(indices.batch, info, indices.member, buffer) + indices.first;
    GCMAP_FOR (j, kRowsPerGroup)
      if (indices.has_map(j)) array[MapIndices::offset(j)] = values[j];
  });
}

GCMAP_INLINE void load_all(model::Maps& maps, const MapIndices& indices) {
  load(maps, indices, [](ArrayInfo) { return true; });
}
GCMAP_INLINE void store_changed(model::Maps& maps, const MapIndices& indices) {
  store(maps, indices, 1 - indices.batch.orbit_buffer, [](ArrayInfo info) { return info.changes; });
}

GCMAP_INLINE void initialise(const model::Constants& constants, const MapIndices& indices,
                             model::Terms<kStartPass>& terms) {
  model::Maps maps;
  load(maps, indices, [](ArrayInfo info) { return info.is_from_host; });
  model::initial(constants, indices, maps, terms);
  store(maps, indices, indices.batch.orbit_buffer, [](ArrayInfo info) { return !info.is_from_host; });
}

// Applies the periodic boundary to a system that is not split. A thread that has maps at one end of the ring copies
// their halo values to the ghost cells beyond the other end. The ring may be shorter than the halo, so `map` wraps.
GCMAP_COLD void fill_ghosts(double* values, u64 maps, u64 first) {
  u64 map = 0;
  for (int ghost = 0; ghost < kHaloWidth; ++ghost, map = map + 1 < maps ? map + 1 : 0) {
    if (MapIndices::is_offset(map - first)) values[maps + ghost] = values[map];
    if (MapIndices::is_offset(maps - 1 - map - first)) *(values - 1 - ghost) = values[maps - 1 - map];
  }
}

// The part of the update pass that follows the assignments: computes the terms and the carried values, and stores the
// halo values.
GCMAP_INLINE void prepare(const model::Constants& constants, const model::Uniforms& now, const MapIndices& indices,
                          const model::Maps& maps, model::Carry& carry, model::Terms<kUpdatePass>& terms) {
  PerMap<double> halo_values[at_least_one(kHaloValues)];
  model::prepare(constants, now, indices, maps, carry, terms, halo_values);
  const bool is_near_end = indices.first < kWarp || indices.first + kTile + kHaloWidth > indices.batch.own_maps;
  const bool closes_ring = is_near_end && indices.remaining > 0 && !indices.batch.split;
  GCMAP_FOR (h, kHaloValues) {
    double* values = per_map::halo_values(indices, h, now.t);
    GCMAP_FOR (j, kRowsPerGroup)
      if (indices.has_map(j)) values[indices.first + MapIndices::offset(j)] = halo_values[h][j];
    if (closes_ring) fill_ghosts(values, indices.batch.own_maps, indices.first);
  }
}

GCMAP_INLINE void record_trajectories(model::Maps& maps, const MapIndices& indices, const Chunk& chunk, u64 row) {
  if (!is_first_copy(indices.member)) return;
  const BatchView& batch = indices.batch;
  const u64 system = system_of(indices.member);
  // Calls write(record, values) for each recorded array. `record` has one element for each selected map.
  const auto for_each_record = [&](auto write) {
    maps.each([&](ArrayInfo info, const auto& values) {
      const u64 record = (info.trajectory * batch.systems + system) * chunk.due.trajectories.rows() + row;
      if (info.trajectory >= 0) write(chunk.trajectory_records + record * batch.selected, values);
    });
  };
  if (batch.selection == nullptr) {
    const int remaining = int(max(0L, min(i64(batch.selected - indices.first), i64(indices.remaining))));
    return for_each_record([&](double* record, const auto& values) {
      GCMAP_FOR (j, kRowsPerGroup)
        if (MapIndices::offset(j) < remaining) record[indices.first + MapIndices::offset(j)] = values[j];
    });
  }
  // The selection is sorted, so a binary search finds the first selected map that can belong to this thread.
  u64 k = 0;
  for (u64 high = batch.selected; k < high;) {
    const u64 middle = (k + high) / 2;
    batch.selection[middle] < indices.first ? k = middle + 1 : high = middle;
  }
#pragma unroll 1
  for (; k < batch.selected && i64(batch.selection[k] - indices.first) < indices.remaining; ++k) {
    const int distance = int(batch.selection[k] - indices.first);
    for_each_record([&](double* record, const auto& values) {
      GCMAP_FOR (j, kRowsPerGroup)
        if (MapIndices::offset(j) == distance) record[k] = values[j];
    });
  }
}

// Lanes with the same bin and member share one atomic addition. When the maps have synchronised, they all fall into one
// bin, and separate additions would be serialised.
GCMAP_INLINE void count_histograms(const MapIndices& indices, const PerMap<double>* values) {
  const int lane = threadIdx.x % kWarp;
  GCMAP_FOR (h, model::kMapHistograms) {
    const HistogramInfo info = model::kMapHistogram[h];
    u64* counts = indices.batch.counts + system_of(indices.member) * model::kBins + info.first_bin;
    GCMAP_FOR (j, kRowsPerGroup) {
      const int bin = indices.has_map(j) && is_first_copy(indices.member) ? info.bins.of(values[h][j]) : -1;
      const u32 same_bin = __match_any_sync(kWholeWarp, bin * kWarp + lane / kLanes);
      if (bin >= 0 && lane == __ffs(same_bin) - 1) {
        atomicAdd(reinterpret_cast<unsigned long long*>(counts + bin), __popc(same_bin));
      }
    }
  }
}

// The work of a pass after the update pass, on one group of maps.
template <int P>
GCMAP_INLINE void later_pass(const model::Constants& constants, const model::Uniforms& now, const MapIndices& indices,
                             const model::Carry& carry, model::Terms<P>& terms) {
  PerMap<double> counted[at_least_one(model::kMapHistograms)];
  model::later_pass<P>(constants, now, indices, carry, terms, counted);
  if constexpr (model::kPass[P].counts_histograms) count_histograms(indices, counted);
}

// The partial results of a lane's even rows and of its odd rows. The reduction tree combines these two last, so they
// are kept apart until all groups have been added.
template <int P>
struct Halves {
  Partials<P, model::Real> even, odd;

  GCMAP_INLINE Halves operator+(const Halves& other) const { return {even + other.even, odd + other.odd}; }
};

// Visits the groups `group`, `group` + Stride, ..., and combines their terms in the order of the reduction tree.
template <int P, int Stride, bool Unroll, class Visit>
GCMAP_INLINE Halves<P> fold_groups(const MapIndices& tile, int group, Visit& visit) {
  Halves<P> halves;
  if constexpr (Stride == kGroups) {
    const MapIndices indices = tile.group(group);
    model::Terms<P> terms;
    visit(group, indices, terms);
    GCMAP_FOR (k, Partials<P>::kCount) {
      const Combine kind = Partials<P>::kind(k);
      GCMAP_FOR (j, kRowsPerGroup)
        if (!indices.contributes(j)) terms[k][j] = model::Real(neutral(kind));
      halves.even.value[k] = fold_rows<kRowsPerGroup, 0, 2>(kind, terms[k]);
      if constexpr (kRowsPerGroup > 1) halves.odd.value[k] = fold_rows<kRowsPerGroup, 1, 2>(kind, terms[k]);
    }
  } else {
#pragma unroll(Unroll ? 2 : 1)
    for (int side = 0; side < 2; ++side) {
      const Halves<P> part = fold_groups<P, 2 * Stride, Unroll>(tile, group + side * Stride, visit);
      halves = side == 0 ? part : halves + part;
    }
  }
  return halves;
}

// Returns the tile's partial results, in each of its lanes. visit(group, indices, terms) computes the terms of one
// group. With Unroll, `group` is known at compile time, so it can index an array in registers.
template <int P, bool Unroll, class Visit>
GCMAP_INLINE Partials<P> reduce_tile(const MapIndices& tile, Visit visit) {
  const Halves<P> halves = fold_groups<P, 1, Unroll>(tile, 0, visit);
  const Partials<P, model::Real> of_lane = kRowsPerGroup > 1 ? halves.even + halves.odd : halves.even;
  Partials<P> nodes;
  GCMAP_FOR (k, Partials<P>::kCount) nodes.value[k] = fold_lanes(Partials<P>::kind(k), of_lane.value[k]);
  return nodes;
}

}  // namespace gcmap::kernels
