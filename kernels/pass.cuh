// The streaming kernel that runs one pass over all maps.
//
// Each warp takes one tile (see map_indices.cuh): it loads the arrays, computes the terms and reduces them with
// shuffles. After a __syncthreads(), the first warp combines the warps' results, and the block writes one node of the
// reduction tree. Blocks do not communicate within a launch; step_state.cuh says what orders successive kernels.
//
// To save memory traffic, a block stores its maps only at every kReplay-th step. In between, it replays (recomputes)
// the steps since its last store, using the saved uniforms of those steps. A step then moves little more than one read
// of the arrays. The blocks store at different steps, so that every pass has the same mix of traffic and arithmetic.
#pragma once

#include "kernels/step_state.cuh"
#include "kernels/tile.cuh"

namespace gcmap::kernels {

// Calls visit(state, indices, terms) for each group of the thread's maps, and writes the block's partial results.
template <int P, class Visit>
GCMAP_INLINE void pass(const StreamingLaunch& launch, Visit visit) {
  allow_next_kernel();
  const BlockNode block(launch);
  const StepState& state = step_state_of(launch, block.member);
  const u64 tile = u64(block.node) * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  const MapIndices indices = MapIndices::of_tile(launch.batch, block.member, tile, threadIdx.x % kWarp);
  const auto visit_group = [&](int, const MapIndices& group, model::Terms<P>& terms) { visit(state, group, terms); };
  block.write(launch, combine_warps<kWarps>(reduce_tile<P, false>(indices, visit_group)));
}

// Computes only the carried values of a step. The terms and halo values are unused, so the compiler removes them.
GCMAP_INLINE model::Carry carry_of(const model::Constants& constants, const model::Uniforms& uniforms,
                                   const MapIndices& indices, const model::Maps& maps) {
  model::Carry carry;
  model::Terms<kUpdatePass> terms;
  PerMap<double> halo_values[at_least_one(kHaloValues)];
  model::prepare(constants, uniforms, indices, maps, carry, terms, halo_values);
  return carry;
}

// The number of steps since the last t at which this block is due to store its maps. It is 0 if that is the present t.
GCMAP_INLINE int steps_since_store(const StreamingLaunch& launch) {
  return (launch.phase + BlockNode(launch).node) % kReplay;
}

// Returns the maps at the present t, by loading the arrays and recomputing the steps since they were stored. Only the
// last of those steps needs results of the previous kernel, so the wait for that kernel comes just before it.
GCMAP_INLINE model::Maps replay(const StreamingLaunch& launch, const StepState& state, const MapIndices& indices) {
  model::Maps maps;
  load_all(maps, indices);
  const model::Constants constants = state.system.constants;
  const int steps_behind =
      steps_since_store(launch) == 0 && !launch.is_step_taken ? kReplay : steps_since_store(launch);
#pragma unroll 1
  for (int back = min(steps_behind, launch.stale_steps); back > 0; --back) {
    if (back == 1) await_previous_kernel();
    const model::Uniforms uniforms = state.steps[launch.phase - back + (back > launch.phase ? StepState::kPhases : 0)];
    model::update(constants, uniforms, indices, carry_of(constants, uniforms, indices, maps), maps);
  }
  return maps;
}

GCMAP_INLINE void start_pass(const StreamingLaunch& launch) {
  pass<kStartPass>(launch, [&](const StepState&, const MapIndices& indices, model::Terms<kStartPass>& terms) {
    initialise(constants_of(launch.batch, indices.member), indices, terms);
  });
}

// With `launch.is_step_taken` it takes no new step, but makes every block store its arrays and halo values at t.
GCMAP_INLINE void update_pass(const StreamingLaunch& launch) {
  pass<kUpdatePass>(launch, [&](const StepState& state, const MapIndices& indices, model::Terms<kUpdatePass>& terms) {
    model::Maps maps = replay(launch, state, indices);
    const model::Uniforms now = state.steps[launch.phase];
    if (launch.is_step_taken || steps_since_store(launch) == 0) store_changed(maps, indices);
    if (model::kTrajectories > 0 && (launch.batch.selection != nullptr || indices.first < launch.batch.selected)) {
      const int row = row_at(launch.chunk->due.trajectories, now.t);
      if (row >= 0) record_trajectories(maps, indices, *launch.chunk, row);
    }
    model::Carry carry;
    prepare(state.system.constants, now, indices, maps, carry, terms);
  });
}

// A pass after the update pass. It may have no step to replay, so it cannot leave the wait for the previous kernel to
// `replay`.
template <int P>
GCMAP_INLINE void later_pass(const StreamingLaunch& launch) {
  await_previous_kernel();
  if constexpr (model::kPass[P].when == When::histograms_due) {
    if (row_at(launch.chunk->due.histograms, step_state_of(launch, 0).steps[launch.phase].t) < 0) return;
  }
  pass<P>(launch, [&](const StepState& state, const MapIndices& indices, model::Terms<P>& terms) {
    const model::Constants& constants = state.system.constants;
    const model::Maps maps = replay(launch, state, indices);
    const model::Uniforms now = state.steps[launch.phase];
    later_pass<P>(constants, now, indices, carry_of(constants, now, indices, maps), terms);
  });
}

template <int P>
GCMAP_INLINE void run_pass(const StreamingLaunch& launch) {
  if constexpr (P == kStartPass) {
    start_pass(launch);
  } else if constexpr (P == kUpdatePass) {
    update_pass(launch);
  } else {
    later_pass<P>(launch);
  }
}

}  // namespace gcmap::kernels
