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
GCMAP_TREE_KERNEL(open_step_states) {
  const u64 member = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (member >= launch.batch.members) return;
  double* scalar_state = scalar_state_of(launch.batch, member);
  StepState& state = step_state_of(launch, member);
  SystemScalars system(launch.batch, member);
  system.load_history(scalar_state, launch.chunk->t);
  if (!launch.chunk->fresh) system.load_fields(scalar_state);
  save_uniforms(state, system);
  if (!launch.chunk->fresh) advance_state(state, system, scalar_state);
  state.system = system;
}

GCMAP_PASS_KERNEL(pass_start) {
  pass<kStart>(launch, [&](const StepState&, const MapIndices& indices, model::Terms<kStart>& terms) {
    initialise(constants_of(launch.batch, indices.member), indices, terms);
  });
}

// As a revisit, it brings all arrays and exposed values up to date.
GCMAP_PASS_KERNEL(pass_fields) {
  pass<kFieldStage>(launch, [&](const StepState& state, const MapIndices& indices, model::Terms<kFieldStage>& terms) {
    model::Maps maps = replay(launch, state, indices);
    const model::Uniforms now = state.steps[launch.phase];
    if (launch.revisits || steps_since_store(launch) == 0) store_changed(maps, indices);
    if (model::kTrajectories > 0 && (launch.batch.selection != nullptr || indices.first < launch.batch.selected)) {
      const int row = row_at(launch.chunk->trajectories, now.t);
      if (row >= 0) record_trajectories(maps, indices, *launch.chunk, row);
    }
    model::Carry carry;
    prepare(state.system.constants, now, indices, maps, carry, terms);
  });
}

GCMAP_PASS_KERNEL(pass_histograms) {
  await_previous_kernel();
  if (row_at(launch.chunk->histograms, step_state_of(launch, 0).steps[launch.phase].t) < 0) return;
  if constexpr (model::kMapHistograms > 0) {
    revisit<kHistogramPass>(launch, [](auto& constants, auto& now, auto& indices, const model::Carry& carry, auto&) {
      count_histograms(constants, now, indices, carry);
    });
  }
}

// clang-format off
GCMAP_PASS_KERNEL(pass_observe) { observe_pass<kObserve>(launch); }
GCMAP_PASS_KERNEL(pass_observe_again) { observe_pass<kObserveAgain>(launch); }
GCMAP_TREE_KERNEL(reduce_start) { reduce_level<kStart>(launch); }
GCMAP_TREE_KERNEL(reduce_fields) { reduce_level<kFieldStage>(launch); }
GCMAP_TREE_KERNEL(reduce_observe) { reduce_level<kObserve>(launch); }
GCMAP_TREE_KERNEL(reduce_observe_again) { reduce_level<kObserveAgain>(launch); }
GCMAP_TREE_KERNEL(finalize_start) { finalize_pass<kStart>(launch); }
GCMAP_TREE_KERNEL(finalize_fields) { finalize_pass<kFieldStage>(launch); }
GCMAP_TREE_KERNEL(finalize_observe) { if constexpr (Partials<kObserve>::kCount > 0) finalize_pass<kObserve>(launch); }
GCMAP_TREE_KERNEL(finalize_observe_again) { if constexpr (Partials<kObserveAgain>::kCount > 0) finalize_pass<kObserveAgain>(launch); }
// clang-format on

}  // namespace gcmap::kernels
