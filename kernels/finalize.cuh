// The streaming kernel that ends a pass. It has one block for each member, which computes the root of each reduction
// (see tree_reduce.cuh). Its first warp then computes the fields, and at the end of a step it also records the step.
#pragma once

#include "kernels/tree_reduce.cuh"

namespace gcmap::kernels {

GCMAP_INLINE void save_uniforms(StepState& state, const SystemScalars& system) {
  state.steps[system.scalars.t % kPhases] = system.now;
}

// Moves `system` to the beginning of the next step, and saves the uniforms that are known by then.
GCMAP_INLINE void advance_state(StepState& state, SystemScalars& system, double* scalar_state) {
  system.begin(scalar_state, system.scalars.t + 1);
  save_uniforms(state, system);
}

template <int P>
GCMAP_INLINE void finalize_pass(const StreamingLaunch& launch) {
  await_previous_kernel();
  allow_next_kernel();
  const u64 member = blockIdx.x;
  const Partials<P> roots = tree_reduce<P>(launch, member, 0);
  if (threadIdx.x >= kWarp) return;
  double* scalar_state = scalar_state_of(launch.batch, member);
  StepState& state = step_state_of(launch, member);
  SystemScalars system = P == kStartPass ? SystemScalars(launch.batch, member) : state.system;
  system.apply_reductions(roots);
  if constexpr (P == kStartPass) return system.initialise_scalar_state(scalar_state, threadIdx.x);

  if (launch.ends_step) {
    const u64 t = system.scalars.t;
    Recorder recorder(launch.batch, *launch.chunk, member, threadIdx.x, true, t);
    recorder.record(system, DueHistograms::at(*launch.chunk, t));
    recorder.write_back(t);
    if (threadIdx.x == 0) system.store_fields(scalar_state);
  }
  // All lanes must have read `state.system` before lane 0 overwrites it.
  __syncwarp();
  if (threadIdx.x != 0) return;
  save_uniforms(state, system);
  if (launch.ends_step) advance_state(state, system, scalar_state);
  // The constants are not written back, because the next pass may already be reading them.
  state.system.scalars = system.scalars;
  state.system.now = system.now;
}

}  // namespace gcmap::kernels
