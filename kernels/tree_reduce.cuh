// The streaming kernels that follow a pass and finish its reductions.
//
// In both, a block reduces up to kMaxFanIn nodes of one member. Each thread combines a few consecutive nodes, each warp
// combines its lanes with shuffles, and after a __syncthreads() the first warp combines the warps' results.
// `reduce_level` writes that result as a node of the next level. `finalize_pass` has one block for each member, so its
// result is the root. Its first warp then computes the fields, and at the end of a step it also records the step.
//
// Both wait for the previous kernel before they read anything (see step_state.cuh).
#pragma once

#include "kernels/step_state.cuh"

namespace gcmap::kernels {

// Combines at most `launch.fan_in` nodes, from `first` on. Only the block's first warp gets the result.
template <int P>
GCMAP_INLINE Partials<P> tree_reduce(const StreamingLaunch& launch, u64 member, u64 first) {
  using Tree = WarpTree<kMaxFanIn / (kTreeThreads / kWarp)>;
  const u64 end = min(first + launch.fan_in, launch.in_count);
  const u64 thread_first = first + threadIdx.x * Tree::kNodesPerLane;
  Partials<P> nodes;
  GCMAP_FOR (k, Partials<P>::kCount) {
    const double* in = launch.in + (member * Partials<P>::kCount + k) * launch.in_count;
    const Combine kind = Partials<P>::kind(k);
    nodes.value[k] =
        Tree::root(kind, [&](int j) { return thread_first + j < end ? in[thread_first + j] : neutral(kind); });
  }
  return combine_warps<kTreeThreads / kWarp>(nodes);
}

template <int P>
GCMAP_INLINE void reduce_level(const StreamingLaunch& launch) {
  await_previous_kernel();
  allow_next_kernel();
  const BlockNode block(launch);
  block.write(launch, tree_reduce<P>(launch, block.member, u64(block.node) * launch.fan_in));
}

GCMAP_INLINE void save_uniforms(StepState& state, const SystemScalars& system) {
  state.steps[system.scalars.t % StepState::kPhases] = system.now;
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
    recorder.write_back(system);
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
