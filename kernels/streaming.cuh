// The streaming kernels, for systems that do not fit on the chip or that span ranks.
#pragma once

#include "kernels/non_finite.cuh"
#include "kernels/pass.cuh"
#include "kernels/tree_reduce.cuh"

namespace gcmap::kernels {

#define GCMAP_PASS_KERNEL(name)                                               \
  extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor) \
      name(const __grid_constant__ StreamingLaunch launch)
#define GCMAP_TREE_KERNEL(name) \
  extern "C" __global__ void __launch_bounds__(kTreeThreads, 1) name(const __grid_constant__ StreamingLaunch launch)

// Opens the notebooks at chunk->t: before its evaluation if that is fresh, otherwise after.
GCMAP_TREE_KERNEL(init_step_states) {
  const u64 member = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (member >= launch.batch.members) return;
  double* scalar_state = scalar_state_of(launch.batch, member);
  StepState& state = step_state_of(launch, member);
  SystemScalars system(launch.batch, member);
  system.load_history(scalar_state, launch.chunk->t);
  if (!launch.chunk->includes_t) system.load_fields(scalar_state);
  save_uniforms(state, system);
  if (!launch.chunk->includes_t) advance_state(state, system, scalar_state);
  state.system = system;
}

// The generated main file names each pass of the model with this.
// clang-format off
#define GCMAP_KERNELS_OF_PASS(P)                                  \
  namespace gcmap::kernels {                                      \
  GCMAP_PASS_KERNEL(pass_##P) { run_pass<P>(launch); }            \
  GCMAP_TREE_KERNEL(reduce_##P) { reduce_level<P>(launch); }      \
  GCMAP_TREE_KERNEL(finalize_##P) { finalize_pass<P>(launch); }   \
  }
// clang-format on

}  // namespace gcmap::kernels
