// The sums over one tile for Engine::measure_localisation. Each warp takes one tile of one member, and folds it like
// the reduction tree, with shuffles. node_sums.cuh adds the tiles.
#pragma once

#include "kernels/qr/node_sums.cuh"

namespace gcmap::kernels {

constexpr int kTileRows = kTile / kWarp;

GCMAP_INLINE double fold_tile(double (&rows)[kTileRows]) {
#pragma unroll
  for (int half = kTileRows / 2; half > 0; half /= 2)
    GCMAP_FOR (j, half) rows[j] += rows[j + half];
#pragma unroll
  for (int half = kWarp / 2; half > 0; half /= 2) rows[0] += __shfl_xor_sync(kWholeWarp, rows[0], half);
  return rows[0];
}

extern "C" __global__ void __launch_bounds__(qr::kSystemThreads)
    sum_powers(const __grid_constant__ qr::LocalisationLaunch launch) {
  const u64 tiles = divide_up(launch.arrays.own_maps, kTile);
  const u64 warp = (u64(blockIdx.x) * blockDim.x + threadIdx.x) / kWarp;
  if (warp >= launch.members * tiles) return;
  const u64 first = warp % tiles * kTile + threadIdx.x % kWarp;
  double squares[kTileRows] = {};
  for (int variable = 0; variable < kVariables; ++variable) {
    const Real* values = maps_of<Real>(launch.arrays, variable, warp / tiles) + first;
    GCMAP_FOR (j, kTileRows) {
      const double value = first + j * kWarp < launch.arrays.own_maps ? values[j * kWarp] : 0;
      squares[j] += value * value;
    }
  }
  double fourths[kTileRows];
  GCMAP_FOR (j, kTileRows) fourths[j] = squares[j] * squares[j];
  const double sums[] = {fold_tile(squares), fold_tile(fourths)};
  if (threadIdx.x % kWarp == 0)
    GCMAP_FOR (k, 2) launch.tile_sums[2 * warp + k] = sums[k];
}

}  // namespace gcmap::kernels
