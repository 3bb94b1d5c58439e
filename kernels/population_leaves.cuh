// Reduces a tile to one piece for each of its populations (see shared/populations.hpp), and writes those to global
// memory. Most tiles have a single population, whose piece is the tile's ordinary result. A mixed tile stores its
// terms, and its warp then folds one piece after the other.
#pragma once

#include "kernels/tree.cuh"

namespace gcmap::kernels {

// P may also stand for a part of the update pass, which always has all its reductions by population, or for no pass.
template <int P>
constexpr PassInfo kPassOf = P < 0 ? PassInfo{} : model::kPass[P < 0 || P >= model::kPasses ? kUpdatePass : P];

// The pieces of the tiles, for the first reduction of pass P. In a team of several blocks they have two buffers,
// because one block may still read those of a substep when another writes those of the next.
template <int P>
GCMAP_INLINE double* population_leaves(const BatchView& batch, u64 member, u64 substep) {
  const u64 buffer = 2 * member + (kBlockExchange == BlockExchange::none ? 0 : substep % 2);
  const u64 reduction = buffer * model::kPopulationReductions + kPassOf<P>.first_by_population;
  return batch.populations.leaves + reduction * batch.populations.leaf_slots;
}

GCMAP_INLINE double* mixed_terms(const MapIndices& indices, PopulationTile tile, int k) {
  const PopulationView& view = indices.batch.populations;
  return view.mixed_terms +
         ((indices.member * model::kMostPopulationReductions + k) * view.mixed_tiles + tile.mixed_before) * kTile;
}

// For each group of a tile.
template <int P>
GCMAP_INLINE void store_mixed_terms(const MapIndices& indices, const PerMap<model::Real>* terms) {
  if constexpr (kPassOf<P>.by_population > 0) {
    const PopulationTile tile = populations_of(indices);
    if (!tile.is_mixed()) return;
    GCMAP_FOR (k, kPassOf<P>.by_population) {
      double* stored = mixed_terms(indices, tile, k) + indices.first % kTile;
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

// Each lane folds a short piece by itself. The longer ones take the whole warp.
template <int P>
GCMAP_INLINE void fold_mixed_tile(const MapIndices& indices, PopulationTile tile, double* leaves) {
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
      const double* terms = mixed_terms(indices, tile, k);
      model::Real own = fold_terms<kShort, 1>(kind, terms, begin, end);
#pragma unroll 1
      for (u32 rest = long_pieces; rest != 0; rest &= rest - 1) {
        const int owner = __ffs(int(rest)) - 1;
        const model::Real piece =
            fold_lanes(kind, fold_terms<kRows, kWarp>(kind, terms, __shfl_sync(kWholeWarp, begin, owner) + lane,
                                                      __shfl_sync(kWholeWarp, end, owner)));
        if (lane == owner) own = piece;
      }
      if (begin < end) leaves[k * view.leaf_slots + first + lane] = own;
    }
  }
  __syncwarp();
}

// After the last group of a tile. `of_lane` has the lane's partial results. The whole warp must call this.
template <int P>
GCMAP_INLINE void store_population_leaves(const MapIndices& indices, const Partials<P, model::Real>& of_lane,
                                          u64 substep) {
  if constexpr (kPassOf<P>.by_population > 0) {
    const BatchView& batch = indices.batch;
    const u64 index = indices.first / kTile;
    if (kFullRows == 0 && index * kTile >= batch.own_maps) return;
    const PopulationTile tile = populations_of(indices);
    double* leaves = population_leaves<P>(batch, indices.member, substep) + index;
    if (__any_sync(kWholeWarp, tile.is_mixed())) return fold_mixed_tile<P>(indices, tile, leaves);
    GCMAP_FOR (k, kPassOf<P>.by_population)
      leaves[k * batch.populations.leaf_slots + tile.first] = fold_lanes(Reductions<P>::kind(k), of_lane.value[k]);
  }
}

}  // namespace gcmap::kernels
