// The factorisation and the solve of in_memory.cuh, for up to 32 vectors, which are a single panel.
//
// In qr_factorise, a block assembles one system's Gram matrix in shared memory, and its first warp factorises it. In
// qr_solve, each thread has one column of the vectors in registers, and reads U from the block's copy in shared memory.
#pragma once

#include "kernels/qr/in_memory.cuh"

namespace gcmap::kernels {

GCMAP_QR_KERNEL(qr_factorise, qr::kSystemThreads) {
  __shared__ double upper[kSquareElements + kSquareRows];
  const u64 system = launch.first_square + blockIdx.x;
  if (!is_iterating(launch, system)) return;
  qr::Pivot* pivots = launch.pivots + system * kVectors;
  assemble_square(launch, blockIdx.x, upper, kSquareRows);
  __syncthreads();
  if (warp_in_block() == 0)
    PanelSums<kVectors, kSquareRows>().factorise(upper, pivots, int(launch.progress[system].rows));
  __syncthreads();
  for (int k = threadIdx.x; k < kSquareElements; k += blockDim.x) launch.upper[system * kSquareElements + k] = upper[k];
  assess_iteration(launch, system, pivots);
}

// A block's copy of one system's U.
struct alignas(16) SharedFactor {
  double upper[kSquareElements];
  double inverse[kSquareRows];

  GCMAP_INLINE static SharedFactor& of_block() {
    __shared__ SharedFactor storage;
    return storage;
  }

  // The whole block must call this. It ends with a barrier, so the caller should issue its own loads first.
  GCMAP_INLINE void load(const qr::Launch& launch, u64 system) {
    for (int k = threadIdx.x; k < kSquareElements; k += blockDim.x)
      upper[k] = launch.upper[system * kSquareElements + k];
    if (threadIdx.x < kVectors) inverse[threadIdx.x] = launch.pivots[system * kVectors + threadIdx.x].inverse;
    __syncthreads();
  }

  GCMAP_INLINE void solve(double (&column)[kVectors]) const {
    const auto factor_of = [&](int r) { return inverse[r]; };
    PanelSums<kVectors, kSquareRows>().solve(upper, factor_of, column, 1, kVectors);
  }
};

extern "C" __global__ void __launch_bounds__(qr::kSystemThreads, kVectors <= 16 ? 2 : 1)
    qr_solve(const __grid_constant__ qr::Launch launch) {
  const u32 blocks_per_system = gridDim.x / u32(launch.systems);
  const u32 block = block_in_turn(launch, 2);
  const u64 system = block / blocks_per_system;
  if (!is_iterating(launch, system)) return;

  const u64 index = launch.first_column + u64(block % blocks_per_system) * blockDim.x + threadIdx.x;
  const int rows = index < launch.end_column ? int(launch.progress[system].rows) : 0;
  const Column column = Column::at(launch, system, index);
  double values[kVectors];
  GCMAP_FOR (r, kVectors) values[r] = r < rows ? column.values[r * column.pitch] : 0.0;
  SharedFactor& factor = SharedFactor::of_block();
  factor.load(launch, system);
  if (rows == 0) return;
  factor.solve(values);
  GCMAP_FOR (r, kVectors)
    if (r < rows) column.values[r * column.pitch] = values[r];
}

}  // namespace gcmap::kernels
