// Gives each map the values of its population. population_step.cuh computes them, and leaves them in a table whose
// rows src/gpu/population_layout.hpp describes.
#pragma once

#include "kernels/map_indices.cuh"

namespace gcmap::kernels {

// The table keeps the uniforms of this many recent substeps. The update pass reads those of two, and more if it
// replays.
constexpr int kUniformSteps = kIsOnChip ? 2 : kPhases;

// [row][population]. Each block of an on-chip kernel has its own.
GCMAP_INLINE double* population_table(const BatchView& batch, u64 member) {
  constexpr u64 kRowCount = kFirstUniformRow + kUniformSteps * kUniformRows;
  return kIsOnChip ? shared_tables() : batch.populations.tables + member * kRowCount * kPopulations;
}

GCMAP_INLINE int uniform_row(int uniform, u64 substep) {
  return kFirstUniformRow + int(substep % kUniformSteps) * kUniformRows + uniform;
}

// A warp beyond the last tile gets the entry of that one. The compiler may move this load out of loops, and past
// barriers, because it is not volatile.
GCMAP_INLINE PopulationTile populations_of(const MapIndices& indices) {
  const BatchView& batch = indices.batch;
  const u64 map = kFullRows > 0 ? indices.first : min(indices.first, batch.own_maps - 1);
  u32 range;
  u32 mixed_before;
  asm("ld.global.nc.v2.u32 {%0, %1}, [%2];"
      : "=r"(range), "=r"(mixed_before)
      : "l"(batch.populations.tiles + map / kTile));
  return {static_cast<unsigned short>(range), static_cast<unsigned short>(range >> 16), mixed_before};
}

template <class T>
GCMAP_INLINE void population_uniform(PerMap<T>& out, const MapIndices& indices, int uniform, u64 substep) {
  const double* values = population_table(indices.batch, indices.member) + uniform_row(uniform, substep) * kPopulations;
  const PopulationTile tile = populations_of(indices);
  const T of_first = T(values[tile.first]);
  GCMAP_FOR (j, kRowsPerGroup) out[j] = of_first;
  if (!tile.is_mixed()) return;
  const unsigned short* populations =
      indices.batch.populations.mixed_populations + tile.mixed_before * kTile + indices.first % kTile;
  GCMAP_FOR (j, kRowsPerGroup) out[j] = T(values[populations[MapIndices::offset(j)]]);
}

}  // namespace gcmap::kernels
