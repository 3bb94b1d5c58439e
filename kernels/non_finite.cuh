// Finds the systems whose state is no longer finite. The threads scan each state array in a grid-stride loop. They need
// no synchronisation, because all threads that write to a flag write the same value.
#pragma once

#include "kernels/tile.cuh"

namespace gcmap::kernels {

extern "C" __global__ void find_non_finite(const __grid_constant__ NonFiniteLaunch launch) {
  const BatchView& batch = launch.batch;
  model::Maps().each([&]<class T>(ArrayInfo info, PerMap<T>&) {
    if (!info.is_state) return;
    const T* values = array_of<T>(batch, info, 0, batch.orbit_buffer);
    const u64 threads = u64(gridDim.x) * blockDim.x;
    for (u64 k = u64(blockIdx.x) * blockDim.x + threadIdx.x; k < batch.systems * batch.own_maps; k += threads) {
      if (!ieee::is_finite(values[k])) launch.is_non_finite[k / batch.own_maps] = 1;
    }
  });
}

}  // namespace gcmap::kernels
