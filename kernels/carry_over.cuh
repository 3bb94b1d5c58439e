// Prepares the scalar states for the next system of each chain, as ScalarState::carry_over does on the host. A block
// has one member. The start pass follows, and carries over the arrays.
#pragma once

#include "kernels/stop.cuh"

namespace gcmap::kernels {

GCMAP_INLINE void reverse(double* values, u64 count) {
  for (u64 k = threadIdx.x; k < count / 2; k += blockDim.x) {
    const double first = values[k];
    values[k] = values[count - 1 - k];
    values[count - 1 - k] = first;
  }
  __syncthreads();
}

extern "C" __global__ void carry_over_scalar_states(const __grid_constant__ CarryOverLaunch launch) {
  double* state = scalar_state_of(launch.batch, blockIdx.x);
  const double stop = stopped_at(launch.batch, blockIdx.x);
  const u64 t = stop >= 0 ? u64(stop) : launch.t;
  GCMAP_FOR (f, model::kFields) {
    const FieldInfo field = model::kField[f];
    if (field.history == 1) continue;
    // Three reversals rotate a list in place.
    const u64 shift = t % field.history;
    for (int population = 0; population < (field.is_of_system() ? 1 : kPopulations); ++population) {
      double* history = state + field.first + population * field.history;
      reverse(history, shift);
      reverse(history + shift, field.history - shift);
      reverse(history, field.history);
    }
  }
  for (u64 k = model::kEndOfHistories + threadIdx.x; k < model::kScalarState; k += blockDim.x) state[k] = 0;
  if (threadIdx.x == 0 && state[model::kDivergedAt] >= 0) state[model::kDivergedAt] = 0;
}

}  // namespace gcmap::kernels
