// The factorisation and the solve of in_memory.cuh, for up to 32 vectors, which are a single panel.
//
// In qr_factorise, a block assembles one system's Gram matrix in shared memory, and its first warp factorises it. In
// qr_solve, each thread has one column of the vectors in registers, and reads U from the block's copy in shared memory.
#pragma once

#include "kernels/qr/in_memory.cuh"

namespace gcmap::kernels {

GCMAP_QR_KERNEL(qr_factorise) {
  __shared__ double upper[kSquareElements];
  const u64 system = launch.first_square + blockIdx.x;
  if (!is_iterating(launch, system)) return;
  qr::Pivot* pivots = launch.pivots + system * kVectors;
  assemble_square(launch, blockIdx.x, upper, kSquareRows);
  __syncthreads();
  if (threadIdx.x < kWarp)
    PanelSums<kVectors, kSquareRows>().factorise(upper, pivots, int(launch.progress[system].rows));
  __syncthreads();
  for (int k = threadIdx.x; k < kSquareElements; k += blockDim.x) launch.upper[system * kSquareElements + k] = upper[k];
  assess_iteration(launch, system, pivots);
}

GCMAP_QR_KERNEL(qr_solve) {
  alignas(16) __shared__ double upper[kSquareElements];
  alignas(16) __shared__ double inverse[kSquareRows];
  const u32 blocks_per_system = gridDim.x / u32(launch.systems);
  const u32 block = block_in_turn(launch, 2);
  const u64 system = block / blocks_per_system;
  if (!is_iterating(launch, system)) return;

  const int rows = int(launch.progress[system].rows);
  const Column column = Column::at(launch, system, u64(block % blocks_per_system) * blockDim.x + threadIdx.x);
  double values[kVectors];
  GCMAP_FOR (r, kVectors) values[r] = column.values != nullptr && r < rows ? column.values[r * column.pitch] : 0.0;
  for (int k = threadIdx.x; k < kSquareElements; k += blockDim.x) upper[k] = launch.upper[system * kSquareElements + k];
  if (threadIdx.x < kVectors) inverse[threadIdx.x] = launch.pivots[system * kVectors + threadIdx.x].inverse;
  __syncthreads();
  if (column.values == nullptr) return;
  PanelSums<kVectors, kSquareRows>().solve(
      upper, [&](int r) { return inverse[r]; }, values, 1, kVectors);
  GCMAP_FOR (r, kVectors)
    if (r < rows) column.values[r * column.pitch] = values[r];
}

}  // namespace gcmap::kernels
