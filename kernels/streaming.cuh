// The entry points of the streaming kernels, for systems that do not fit on the chip or that are split over ranks.
//
// The arrays stay in global memory, and each pass P of a step is a sequence of launches:
// - pass_P computes the terms, with one warp for each tile, and reduces them to one node for each block (pass.cuh).
//   counting_pass_P takes its place at the steps at which one of its histograms is due (counting_pass.cuh).
// - reduce_P reduces those nodes further, if there are too many for one block or the system is split (tree_reduce.cuh).
// - finalize_P computes the root and the fields, with one block for each member (finalize.cuh).
//
// Windows and populations add kernels of their own (streaming_windows.cuh, streaming_populations.cuh).
//
// In a flow, each stage is such a step to these kernels, but only stage 0 is recorded.
//
// The passes of the observables are usually deferred: they have no kernels, and run within later update passes. With
// lookahead, one update pass takes several steps, and `predict` computes their fields before it (finalize.cuh).
//
// Blocks communicate only from one launch to the next (see step_state.cuh).
#pragma once

#include "kernels/counting_pass.cuh"
#include "kernels/finalize.cuh"
#include "kernels/state_search.cuh"

namespace gcmap::kernels {

#define GCMAP_PASS_KERNEL(name)                                               \
  extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor) \
      name(const __grid_constant__ StreamingLaunch launch)
#define GCMAP_TREE_KERNEL(name) \
  extern "C" __global__ void __launch_bounds__(kTreeThreads, 1) name(const __grid_constant__ StreamingLaunch launch)
// These have one thread for each member.
#define GCMAP_MEMBER_KERNEL(name) \
  extern "C" __global__ void __launch_bounds__(kWarp, 1) name(const __grid_constant__ StreamingLaunch launch)

// Builds each member's StepState from its scalar state. It leaves the state at the beginning of the step `launch.t`,
// or in a flow at stage 1 of the step before.
GCMAP_MEMBER_KERNEL(init_step_states) {
  const u64 member = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (member >= launch.batch.members) return;
  double* scalar_state = scalar_state_of(launch.batch, member);
  StepState& state = step_state_of(launch, member);
  SystemScalars system(launch.batch, member);
  system.load_before(scalar_state, launch.t);
  save_uniforms(state, system);
  if (launch.t > 0) advance_state(state, system, scalar_state);
  state.system = system;
}

GCMAP_MEMBER_KERNEL(predict) {
  if constexpr (kStepsPerPass > 1) predict_fields(launch);
}
GCMAP_PASS_KERNEL(store_arrays) { store_pass(launch); }

// The generated main file uses this macro once for each pass of the model that is not deferred.
// clang-format off
#define GCMAP_KERNELS_OF_PASS(P)                                  \
  namespace gcmap::kernels {                                      \
  GCMAP_PASS_KERNEL(pass_##P) { run_pass<P>(launch); }            \
  GCMAP_TREE_KERNEL(reduce_##P) { reduce_level<kSumsOf<(P)>>(launch); }  \
  GCMAP_TREE_KERNEL(finalize_##P) { finalize_pass<P>(launch); }   \
  }
// It uses this one too for each pass that has histograms.
#define GCMAP_COUNTING_KERNEL_OF_PASS(P)                                    \
  namespace gcmap::kernels {                                                \
  GCMAP_PASS_KERNEL(counting_pass_##P) { run_pass_and_count<P>(launch); }   \
  }
// clang-format on

}  // namespace gcmap::kernels
