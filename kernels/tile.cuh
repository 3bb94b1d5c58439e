// What all kernels do with a tile: load and store its maps, compute their outputs, and reduce their terms.
//
// Each thread handles its own maps (see map_indices.cuh). Only the lanes of one warp exchange terms, and all of them
// must reduce those together. There is no barrier between warps here: the caller must order the writes of edges
// (neighbours.cuh) before the neighbours' reads.
#pragma once

#include "kernels/population_leaves.cuh"

namespace gcmap::kernels {

// `buffer` matters only for an array that has two.
template <class T>
GCMAP_INLINE T* array_of(const BatchView& batch, ArrayInfo info, u64 member, u32 buffer) {
  T* array = reinterpret_cast<T*>(batch.arrays + batch.array_pitch * info.bytes_before);
  if (info.is_per_copy) return array + member * batch.own_maps;
  return array + (kCopies > 1 && info.changes ? buffer * batch.array_pitch : 0) + system_of(member) * batch.own_maps;
}

// Maps beyond the member's end are padded with a copy of its first map on this rank. An arbitrary value could send the
// whole warp down a slow path at every step.
template <class Wanted>
GCMAP_INLINE void load(model::Maps& maps, const MapIndices& indices, u32 buffer, Wanted wanted) {
  maps.each([&]<class T>(ArrayInfo info, PerMap<T>& values) {
    if (!wanted(info)) return;
    const T* array = array_of<T>(indices.batch, info, indices.member, buffer);
    const T padding = kFullRows >= kRowsPerGroup ? T(0) : array[0];
    GCMAP_FOR (j, kRowsPerGroup)
      values[j] = indices.contributes(j) ? array[indices.first + MapIndices::offset(j)] : padding;
  });
}

template <class Wanted>
GCMAP_INLINE void store(model::Maps& maps, const MapIndices& indices, u32 buffer, Wanted wanted) {
  maps.each([&]<class T>(ArrayInfo info, PerMap<T>& values) {
    if (!wanted(info) || !(info.is_per_copy || is_first_copy(indices.member))) return;
    T* array = array_of<T>(indices.batch, info, indices.member, buffer) + indices.first;
    GCMAP_FOR (j, kRowsPerGroup)
      if (indices.has_map(j)) array[MapIndices::offset(j)] = values[j];
  });
}

// The temporaries have no meaning at stage 0, so they are neither loaded nor stored there.
GCMAP_INLINE void load_arrays(model::Maps& maps, const MapIndices& indices, u32 buffer, int stage) {
  load(maps, indices, buffer, [](ArrayInfo info) { return !info.is_temporary; });
  if (stage > 0) return load(maps, indices, buffer, [](ArrayInfo info) { return info.is_temporary; });
  maps.each([&]<class T>(ArrayInfo info, PerMap<T>& values) {
    if (info.is_temporary)
      GCMAP_FOR (j, kRowsPerGroup) values[j] = 0;
  });
}
GCMAP_INLINE void load_all(model::Maps& maps, const MapIndices& indices, int stage = 0) {
  load_arrays(maps, indices, indices.batch.orbit_buffer, stage);
}
// Loads all arrays, after this thread has called `store_changed` in the same launch.
GCMAP_INLINE void load_stored(model::Maps& maps, const MapIndices& indices) {
  load_arrays(maps, indices, 1 - indices.batch.orbit_buffer, 0);
}
// At a later stage, the maps must have been stored at stage 0 of the same step.
GCMAP_INLINE void store_changed(model::Maps& maps, const MapIndices& indices, int stage = 0) {
  const u32 buffer = 1 - indices.batch.orbit_buffer;
  if (stage == 0)
    return store(maps, indices, buffer, [](ArrayInfo info) { return info.changes && !info.is_temporary; });
  store(maps, indices, buffer, [](ArrayInfo info) {
    const bool has_two_buffers = kCopies > 1 && info.changes && !info.is_per_copy;
    return info.changes_within_step || has_two_buffers;
  });
}

// Whether the start pass continues a chain.
GCMAP_INLINE bool is_carried_over(const BatchView& batch) { return model::kIsChained && batch.origin > 0; }

// One round of the start pass. `scalars` has the reductions of the round before. Each round computes all initial values
// anew, and only the last stores them, so that a state is nudged only once.
GCMAP_INLINE void initialise(const model::Constants& constants, const model::Scalars& scalars,
                             const MapIndices& indices, bool is_last_round, model::Terms<kStartPass>& terms) {
  model::Maps maps;
  const bool keeps_state = is_carried_over(indices.batch);
  load(maps, indices, indices.batch.orbit_buffer, [&](ArrayInfo info) { return keeps_state || info.is_from_host; });
  keeps_state ? model::carry_over(constants, scalars, indices, maps, terms)
              : model::initial(constants, scalars, indices, maps, terms);
  store(maps, indices, indices.batch.orbit_buffer,
        [&](ArrayInfo info) { return is_last_round && (keeps_state || !info.is_from_host); });
}

// The part of the update pass that follows the assignments: computes the terms and the carried values, and stores the
// edges of the halo values and the terms of the windows.
GCMAP_INLINE void prepare(const model::Constants& constants, const model::Uniforms& now, const MapIndices& indices,
                          const model::Maps& maps, model::Carry& carry, model::Terms<kUpdatePass>& terms) {
  PerMap<double> halo_values[at_least_one(kHaloValues)];
  PerMap<double> window_terms[at_least_one(kWindows)];
  model::prepare(constants, now, indices, maps, carry, terms, halo_values, window_terms);
  GCMAP_FOR (h, kHaloValues) store_edges(halo_values[h], indices, h, now.substep());
  GCMAP_FOR (w, kWindows) store_window_terms(window_terms[w], indices, w, now.phase());
}

// Computes only the carried values of a step. The other outputs are unused, so the compiler removes them.
GCMAP_INLINE model::Carry carry_of(const model::Constants& constants, const model::Uniforms& uniforms,
                                   const MapIndices& indices, const model::Maps& maps) {
  model::Carry carry;
  model::Terms<kUpdatePass> terms;
  PerMap<double> halo_values[at_least_one(kHaloValues)];
  PerMap<double> window_terms[at_least_one(kWindows)];
  model::prepare(constants, uniforms, indices, maps, carry, terms, halo_values, window_terms);
  return carry;
}

// A lane's partial results. The reduction tree combines its even rows and its odd rows last, so the two are kept apart
// until all groups have been added.
template <int P>
struct Halves {
  static constexpr int kCount = kRowsPerGroup > 1 ? 2 : 1;
  Partials<P, model::Real> half[kCount];

  // Folds the terms of one group for the reductions of pass Of, and puts the results at the indices from `first` on.
  template <int Of = P>
  GCMAP_INLINE void fold(const MapIndices& indices, PerMap<model::Real>* terms, int first = 0) {
    store_mixed_terms<Of>(indices, terms);
    GCMAP_FOR (k, Reductions<Of>::kCount) {
      const Combine kind = Reductions<Of>::kind(k);
      GCMAP_FOR (j, kRowsPerGroup)
        if (!indices.contributes(j)) terms[k][j] = model::Real(neutral(kind));
      half[0].value[first + k] = fold_rows<kRowsPerGroup, 0, kCount>(kind, terms[k]);
      if constexpr (kCount > 1) half[1].value[first + k] = fold_rows<kRowsPerGroup, 1, kCount>(kind, terms[k]);
    }
  }

  // The same for the update pass, if terms_of_row(j, terms) computes the terms of one row.
  template <class TermsOfRow>
  GCMAP_INLINE void fold_row_by_row(const MapIndices& indices, TermsOfRow terms_of_row) {
    using Row = Partials<kUpdatePass, model::Real>;
    const auto row = [&](int j) {
      Row terms{};
      terms_of_row(j, terms.value);
      GCMAP_FOR (k, Row::kCount)
        if (!indices.contributes(j)) terms.value[k] = model::Real(neutral(Row::kind(k)));
      return terms;
    };
    const auto put = [&](int h, const Row& folded) {
      GCMAP_FOR (k, Row::kCount) half[h].value[k] = folded.value[k];
    };
    put(0, fold_each<kRowsPerGroup, 0, kCount>(row));
    if constexpr (kCount > 1) put(1, fold_each<kRowsPerGroup, 1, kCount>(row));
  }

  GCMAP_INLINE Halves operator+(const Halves& other) const {
    Halves sum;
    GCMAP_FOR (h, kCount) sum.half[h] = half[h] + other.half[h];
    return sum;
  }
  GCMAP_INLINE Partials<P, model::Real> joined() const { return kCount > 1 ? half[0] + half[kCount - 1] : half[0]; }
};

// Combines halves_of(group), halves_of(group + Stride), ... in the order of the reduction tree. With Unroll, the
// argument is known at compile time, so it can index an array in registers.
template <bool Unroll, int Stride = 1, class HalvesOf>
GCMAP_INLINE auto fold_groups(HalvesOf halves_of, int group = 0) {
  if constexpr (Stride == kGroups) {
    return halves_of(group);
  } else {
    decltype(halves_of(group)) halves;
#pragma unroll(Unroll ? 2 : 1)
    for (int side = 0; side < 2; ++side) {
      const auto part = fold_groups<Unroll, 2 * Stride>(halves_of, group + side * Stride);
      halves = side == 0 ? part : halves + part;
    }
    return halves;
  }
}

// Returns the partial results of the calling lane, from halves_of(group, indices), and stores what the populations and
// the windows need of the whole tile. The whole warp must call this.
template <int P, bool Unroll, class HalvesOf>
GCMAP_INLINE Partials<P, model::Real> fold_tile(const MapIndices& tile, int phase, HalvesOf halves_of) {
  const auto fold = [&](bool is_mixed) {
    MapIndices known = tile;
    known.is_mixed = is_mixed;
    const auto of_lane = fold_groups<Unroll>([&](int group) { return halves_of(group, known.group(group)); }).joined();
    store_population_leaves<P>(known, of_lane);
    return of_lane;
  };
  constexpr bool kIsUpdate = P == kUpdatePass || P >= model::kPasses;
  // The tile's code is compiled twice, with `is_mixed` a constant in each copy, because testing it at each use would
  // take more registers. That is not worth it if the tiles are so few that nearly all are mixed.
  constexpr bool kHasPureTiles = kPopulations > 0 && kIsUpdate && (!kIsOnChip || kTeamTiles > kPopulations);
  const Partials<P, model::Real> of_lane = !kHasPureTiles                          ? fold(tile.is_mixed)
                                           : __any_sync(kWholeWarp, tile.is_mixed) ? fold(true)
                                                                                   : fold(false);
  if constexpr (kIsUpdate) scan_stored_terms(tile, phase);
  return of_lane;
}

// The same for the start pass, or a later pass of the streaming kernel. visit(group, indices, terms) computes the terms
// of one group.
template <int P, bool Unroll, class Visit>
GCMAP_INLINE Partials<P, model::Real> reduce_rows(const MapIndices& tile, Visit visit) {
  const auto halves_of = [&](int group, const MapIndices& indices) {
    model::Terms<P> terms;
    visit(group, indices, terms);
    Halves<P> halves;
    halves.fold(indices, terms);
    return halves;
  };
  return fold_tile<P, Unroll>(tile, 0, halves_of);
}

// The same for the whole tile. Each of its lanes gets the results.
template <int P, bool Unroll, class Visit>
GCMAP_INLINE Partials<P> reduce_tile(const MapIndices& tile, Visit visit) {
  const Partials<P, model::Real> of_lane = reduce_rows<P, Unroll>(tile, visit);
  Partials<P> nodes;
  GCMAP_FOR (k, Partials<P>::kCount) nodes.value[k] = fold_lanes(Partials<P>::kind(k), of_lane.value[k]);
  return nodes;
}

}  // namespace gcmap::kernels
