// What all kernels do with a member that stops; src/model/stop.hpp has the rules.
//
// An orbit with two buffers changes its buffer at every launch, also after its system has stopped. So the last update
// notes which buffer it has written, and before the host reads any array, `copy_final_orbits` fills the other.
#pragma once

#include "kernels/system_scalars.cuh"

namespace gcmap::kernels {

// The t at which the member has stopped, or -1. A kernel that overlaps with this one may be writing it.
GCMAP_INLINE double stopped_at(const BatchView& batch, u64 member) {
  if constexpr (!model::kStops) return -1;
  return *static_cast<volatile double*>(scalar_state_of(batch, member) + model::kStoppedAt);
}

GCMAP_INLINE bool is_before(double stop, u64 t) { return stop >= 0 && stop < double(t); }

GCMAP_INLINE bool has_stopped_before(const BatchView& batch, u64 member, u64 t) {
  return is_before(stopped_at(batch, member), t);
}

// Whether the stop holds at the system's t, whose passes must all have run.
GCMAP_INLINE bool stops(const BatchView& batch, const SystemScalars& system) {
  return model::kStops && system.scalars.t >= batch.transient && model::stop_holds(system.constants, system.scalars);
}

// Stores one group's maps after model::last_update.
GCMAP_INLINE void store_final(model::Maps& maps, const MapIndices& indices) {
  store_changed(maps, indices);
  if (kCopies > 1 && indices.first == 0)
    indices.batch.final_buffers[system_of(indices.member)] = 1 + (1 - indices.batch.orbit_buffer);
}

// A block has one system. `final_buffers` is 0 for a system that needs no copy, and otherwise 1 + its buffer.
extern "C" __global__ void copy_final_orbits(const __grid_constant__ BatchView batch) {
  if constexpr (model::kStops && kCopies > 1) {
    const u32 noted = batch.final_buffers[blockIdx.x];
    if (noted == 0) return;
    model::Maps().each([&]<class T>(ArrayInfo info, PerMap<T>&) {
      if (info.is_per_copy || !info.changes) return;
      const T* from = array_of<T>(batch, info, u64(blockIdx.x) * kCopies, noted - 1);
      T* to = array_of<T>(batch, info, u64(blockIdx.x) * kCopies, 2 - noted);
      for (u64 map = threadIdx.x; map < batch.own_maps; map += blockDim.x) to[map] = from[map];
    });
    __syncthreads();
    if (threadIdx.x == 0) batch.final_buffers[blockIdx.x] = 0;
  }
}

}  // namespace gcmap::kernels
