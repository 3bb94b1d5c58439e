// A pass of the streaming kernels over all maps.
//
// It reads the stored arrays, replays the steps since from the fields already known, and writes one node of the tree
// for each block. A block writes its maps back only at every kReplay-th step, so a step costs little more than one
// read. The blocks take turns at it, so that every pass has the same mix of traffic and arithmetic.
#pragma once

#include "kernels/step_state.cuh"
#include "kernels/tile.cuh"

namespace gcmap::kernels {

// visit(notebook, sites, terms) on every map, a tile for each warp.
template <int S, class Visit>
GCMAP_INLINE void pass(const StreamingLaunch& launch, Visit visit) {
  allow_next_kernel();
  const BlockPosition place(launch);
  const StepState& state = step_state_of(launch, place.member);
  const u64 tile = u64(place.node) * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  const MapIndices indices = MapIndices::of_tile(launch.batch, place.member, tile, threadIdx.x % kWarp);
  const auto visit_group = [&](int, const MapIndices& group, model::Terms<S>& terms) { visit(state, group, terms); };
  place.write(launch, join_warps<kWarps>(reduce_tile<S, false>(indices, visit_group)));
}

// A step's `prepare` without its terms and exposed values, which were used when the step was new.
GCMAP_INLINE model::Carry carry_of(const model::Constants& constants, const model::Uniforms& then,
                                   const MapIndices& indices, const model::Maps& maps) {
  model::Carry carry;
  model::Terms<kFieldStage> terms;
  PerMap<double> halo_values[at_least_one(kHaloValues)];
  model::prepare(constants, then, indices, maps, carry, terms, halo_values);
  return carry;
}

// Steps since this block's turn to store: 0 at its turn.
GCMAP_INLINE int steps_since_store(const StreamingLaunch& launch) {
  return (launch.phase + BlockPosition(launch).node) % kReplay;
}

GCMAP_INLINE model::Maps replay(const StreamingLaunch& launch, const StepState& state, const MapIndices& indices) {
  model::Maps maps;
  load_all(maps, indices);
  const model::Constants constants = state.system.constants;
  const int behind = steps_since_store(launch) == 0 && !launch.revisits ? kReplay : steps_since_store(launch);
#pragma unroll 1
  for (int back = min(behind, launch.stale_steps); back > 0; --back) {
    if (back == 1) await_previous_kernel();
    const model::Uniforms then = state.steps[launch.phase - back + (back > launch.phase ? StepState::kPhases : 0)];
    model::update(constants, then, indices, carry_of(constants, then, indices, maps), maps);
  }
  return maps;
}

// A further pass over a step whose fields are known: visit(constants, uniforms, sites, carry, terms).
template <int S, class Visit>
GCMAP_INLINE void revisit(const StreamingLaunch& launch, Visit visit) {
  await_previous_kernel();
  pass<S>(launch, [&](const StepState& state, const MapIndices& indices, model::Terms<S>& terms) {
    const model::Maps maps = replay(launch, state, indices);
    const model::Uniforms now = state.steps[launch.phase];
    visit(state.system.constants, now, indices, carry_of(state.system.constants, now, indices, maps), terms);
  });
}

template <int S>
GCMAP_INLINE void observe_pass(const StreamingLaunch& launch) {
  if constexpr (Partials<S>::kCount > 0)
    revisit<S>(launch, [](auto&&... arguments) { model::observe<S>(arguments...); });
}

}  // namespace gcmap::kernels
