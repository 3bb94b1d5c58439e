// Gives each map the values of its population. population_step.cuh computes them, and leaves them in a table whose
// rows src/gpu/population_layout.hpp describes.
#pragma once

#include "kernels/map_indices.cuh"

namespace gcmap::kernels {

// [row][population]. Each block of an on-chip kernel has its own.
GCMAP_INLINE double* population_table(const BatchView& batch, u64 member) {
  constexpr u64 kRowCount = kFirstUniformRow + kTablePhases * kUniformRows;
  return kIsOnChip ? shared_tables() : batch.populations.tables + member * kRowCount * kPopulations;
}

GCMAP_INLINE int uniform_row(int uniform, int phase) { return kFirstUniformRow + phase * kUniformRows + uniform; }

template <class T>
GCMAP_INLINE void population_uniform(PerMap<T>& out, const MapIndices& indices, int uniform, int phase) {
  const double* values = population_table(indices.batch, indices.member) + uniform_row(uniform, phase) * kPopulations;
  const PopulationTile tile = indices.populations;
  const T of_first = T(values[tile.first]);
  GCMAP_FOR (j, kRowsPerGroup) out[j] = of_first;
  if (!indices.is_mixed) return;
  const unsigned short* populations =
      indices.batch.populations.mixed_populations + tile.mixed_before * kTile + indices.first % kTile;
  GCMAP_FOR (j, kRowsPerGroup) out[j] = T(values[populations[MapIndices::offset(j)]]);
}

}  // namespace gcmap::kernels
