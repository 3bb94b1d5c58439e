// Finds the systems whose state has a certain kind of value. The threads scan each state array in a grid-stride loop.
// They need no synchronisation, because all threads that write to a flag write the same value.
#pragma once

#include "kernels/tile.cuh"

namespace gcmap::kernels {

// is_wanted(values, k) says whether the k-th value of all systems is of that kind.
template <class IsWanted>
GCMAP_INLINE void search_state(const SearchLaunch& launch, IsWanted is_wanted) {
  const BatchView& batch = launch.batch;
  model::Maps().each([&]<class T>(ArrayInfo info, PerMap<T>&) {
    if (!info.is_state) return;
    const T* values = array_of<T>(batch, info, 0, batch.orbit_buffer);
    const u64 threads = u64(gridDim.x) * blockDim.x;
    for (u64 k = u64(blockIdx.x) * blockDim.x + threadIdx.x; k < batch.systems * batch.own_maps; k += threads) {
      if (is_wanted(values, k)) launch.is_found[k / batch.own_maps] = 1;
    }
  });
}

extern "C" __global__ void find_non_finite(const __grid_constant__ SearchLaunch launch) {
  search_state(launch, [](const auto* values, u64 k) { return !ieee::is_finite(values[k]); });
}

extern "C" __global__ void find_unequal(const __grid_constant__ SearchLaunch launch) {
  if constexpr (model::kIsChained)
    search_state(launch, [&](const auto* values, u64 k) { return values[k] != values[k - k % launch.batch.own_maps]; });
}

}  // namespace gcmap::kernels
