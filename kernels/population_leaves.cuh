// Reduces a tile to one piece for each of its populations (see shared/populations.hpp). Most tiles have a single
// population, whose piece is the tile's ordinary result. A mixed tile stores its terms, and its warp then folds one
// piece after the other, or only copies them if each has a single map.
#pragma once

#include "kernels/tree.cuh"

namespace gcmap::kernels {

// P may also stand for a part of the update pass, which always has all its reductions by population, or for no pass.
template <int P>
constexpr PassInfo kPassOf = P < 0 ? PassInfo{} : model::kPass[P < 0 || P >= model::kPasses ? kUpdatePass : P];

// Whether the pass has reductions, and all are by population. The streaming kernels then form no root for the system.
template <int P>
constexpr bool kIsOnlyByPopulation = kPassOf<P>.by_population > 0 && kPassOf<P>.by_population == kPassOf<P>.reductions;

// Some pieces of one member, as [reduction of the pass][slots].
struct Pieces {
  double* values;
  u64 slots;

  GCMAP_INLINE double* of(int k) const { return values + k * slots; }
};

// The pieces of the tiles. A block of an on-chip kernel has only those of its own tiles, from `first_tile` on.
GCMAP_INLINE Pieces population_leaves(const BatchView& batch, u64 member, u32 first_tile) {
  if constexpr (kIsOnChip) return {shared_tables() + kSharedLeavesOffset - first_tile, kWarps * kTiles + kPopulations};
  const u64 slots = batch.populations.leaf_slots;
  return {batch.populations.leaves + member * model::kMostPopulationReductions * slots, slots};
}

GCMAP_INLINE double* mixed_terms(const MapIndices& indices, int k) {
  if constexpr (kIsOnChip)
    return shared_tables() + kSharedTermsOffset + (k * kWarps + threadIdx.x / kWarp % kWarps) * (kRows * kWarp);
  const PopulationView& view = indices.batch.populations;
  const u64 row = indices.member * model::kMostPopulationReductions + k;
  return view.mixed_terms + (row * view.mixed_tiles + indices.populations.mixed_before) * kTile;
}

// For each group of a tile.
template <int P>
GCMAP_INLINE void store_mixed_terms(const MapIndices& indices, const PerMap<model::Real>* terms) {
  if constexpr (kPassOf<P>.by_population > 0) {
    if (!indices.is_mixed) return;
    GCMAP_FOR (k, kPassOf<P>.by_population) {
      double* stored = mixed_terms(indices, k) + indices.first % kTile;
      GCMAP_FOR (j, kRowsPerGroup)
        if (indices.has_map(j)) stored[MapIndices::offset(j)] = terms[k][j];
    }
  }
}

// Folds Count values that are Stride apart, of which those from `end` on are padding.
template <int Count, int Stride>
GCMAP_INLINE model::Real fold_terms(Combine kind, const double* terms, int first, int end) {
  model::Real values[Count];
  GCMAP_FOR (j, Count) values[j] = model::Real(first + j * Stride < end ? terms[first + j * Stride] : neutral(kind));
  return fold_rows<Count>(kind, values);
}

// In a network each map of a tile is a population, so its term is the piece. A lane reads only the terms that it
// has stored itself, so the warp need not synchronise.
template <int P>
GCMAP_INLINE void copy_terms_to_pieces(const MapIndices& indices, int maps, Pieces leaves) {
  const int lane = int(threadIdx.x % kWarp);
  GCMAP_FOR (k, kPassOf<P>.by_population) {
    double terms[kRows];
    GCMAP_FOR (row, kRows) terms[row] = row * kWarp + lane < maps ? mixed_terms(indices, k)[row * kWarp + lane] : 0;
    GCMAP_FOR (row, kRows)
      if (row * kWarp + lane < maps) leaves.of(k)[indices.populations.first + row * kWarp + lane] = terms[row];
  }
}

// Each lane folds a short piece by itself. The longer ones take the whole warp.
template <int P>
GCMAP_INLINE void fold_mixed_tile(const MapIndices& indices, Pieces leaves) {
  const PopulationTile tile = indices.populations;
  constexpr int kShort = 8;
  const PopulationView& view = indices.batch.populations;
  const int lane = int(threadIdx.x % kWarp);
  const auto place_of = [&](int population) {
    const i64 map = i64(view.bounds[min(population, tile.last + 1)] - (indices.batch.first_map + indices.first - lane));
    return int(max(0L, min(map, i64(kTile))));
  };
  __syncwarp();
#pragma unroll 1
  for (int first = tile.first; first <= tile.last; first += kWarp) {
    const int begin = place_of(first + lane);
    const int end = first + lane > tile.last ? begin : place_of(first + lane + 1);
    const u32 long_pieces = __ballot_sync(kWholeWarp, end - begin > kShort);
    GCMAP_FOR (k, kPassOf<P>.by_population) {
      const Combine kind = Reductions<P>::kind(k);
      const double* terms = mixed_terms(indices, k);
      model::Real own = fold_terms<kShort, 1>(kind, terms, begin, end);
#pragma unroll 1
      for (u32 rest = long_pieces; rest != 0; rest &= rest - 1) {
        const int owner = __ffs(rest) - 1;
        const model::Real piece =
            fold_lanes(kind, fold_terms<kRows, kWarp>(kind, terms, __shfl_sync(kWholeWarp, begin, owner) + lane,
                                                      __shfl_sync(kWholeWarp, end, owner)));
        if (lane == owner) own = piece;
      }
      if (begin < end) leaves.of(k)[first + lane] = own;
    }
  }
  __syncwarp();
}

// After the last group of a tile. `of_lane` has the lane's partial results. The whole warp must call this.
template <int P>
GCMAP_INLINE void store_population_leaves(const MapIndices& indices, const Partials<P, model::Real>& of_lane) {
  if constexpr (kPassOf<P>.by_population > 0) {
    const u64 index = indices.first / kTile;
    if (kFullRows == 0 && index * kTile >= indices.batch.own_maps) return;
    Pieces leaves =
        population_leaves(indices.batch, indices.member, u32(index) / (kWarps * kTiles) * (kWarps * kTiles));
    leaves.values += index;
    if (indices.is_mixed) {
      const PopulationTile tile = indices.populations;
      const int maps = int(min(indices.batch.own_maps - index * kTile, u64(kTile)));
      return tile.last - tile.first + 1 == maps ? copy_terms_to_pieces<P>(indices, maps, leaves)
                                                : fold_mixed_tile<P>(indices, leaves);
    }
    GCMAP_FOR (k, kPassOf<P>.by_population) {
      const double piece = fold_lanes(Reductions<P>::kind(k), of_lane.value[k]);
      if (threadIdx.x % kWarp == 0) leaves.of(k)[indices.populations.first] = piece;
    }
  }
}

}  // namespace gcmap::kernels
