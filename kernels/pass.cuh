// The streaming kernel that runs one pass over all maps.
//
// Each warp takes one tile (see map_indices.cuh): it loads the arrays, brings them up to date (replay.cuh), and
// computes the terms. The block reduces those to one node of the reduction tree (leaves.cuh). Blocks do not communicate
// within a launch; step_state.cuh says what orders successive kernels.
#pragma once

#include "kernels/update_pass.cuh"

namespace gcmap::kernels {

// Calls visit(indices, terms) for each group of the thread's maps, and writes the block's partial results.
template <int P, class Visit>
GCMAP_INLINE void reduce_node(const StreamingLaunch& launch, BlockNode block, Visit visit) {
  const auto visit_group = [&](int, const MapIndices& group, model::Terms<P>& terms) { visit(group, terms); };
  LeafWriter<P>(launch, block).write(reduce_rows<P, false>(tile_of(launch, block), visit_group));
}

GCMAP_INLINE void start_pass(const StreamingLaunch& launch, BlockNode block) {
  reduce_node<kStartPass>(launch, block, [&](const MapIndices& indices, model::Terms<kStartPass>& terms) {
    initialise(constants_of(launch.batch, indices.member), step_state_of(launch, indices.member).system.scalars,
               indices, launch.ends_step, terms);
  });
}

// A pass after the update pass that is not deferred. It calls `on_step` as GroupUpdate does, but with the carried
// values.
template <int P, class OnStep>
GCMAP_INLINE void later_pass(const StreamingLaunch& launch, BlockNode block, OnStep on_step) {
  reduce_node<P>(launch, block, [&](const MapIndices& indices, model::Terms<P>& terms) {
    Replay replay(launch, block, indices);
    replay.go_to(0);
    const model::Uniforms now = replay.uniforms();
    const model::Carry carry = replay.carry(now);
    on_step(0, replay.constants(), now, indices, carry);
    model::later_pass<P>(replay.constants(), now, indices, carry, terms);
  });
}

// Calls visit(indices, replay) with the maps at t, for each group of the thread for which is_wanted(indices).
template <class IsWanted, class Visit>
GCMAP_INLINE void visit_groups(const StreamingLaunch& launch, BlockNode block, IsWanted is_wanted, Visit visit) {
#pragma unroll 1
  for (int group = 0; group < kGroups; ++group) {
    const MapIndices indices = tile_of(launch, block).group(group);
    if (!is_wanted(indices)) continue;
    Replay replay(launch, block, indices);
    replay.go_to(0);
    visit(indices, replay);
  }
}

GCMAP_INLINE void trajectory_pass(const StreamingLaunch& launch, BlockNode block) {
  const auto is_recorded = [](const MapIndices& indices) { return may_be_recorded(indices); };
  visit_groups(launch, block, is_recorded, [&](const MapIndices& indices, Replay& replay) {
    const model::Uniforms now = replay.uniforms();
    record_formulas(replay.constants(), now, replay.maps(), indices, *launch.chunk,
                    row_at(launch.chunk->due.trajectories, now.t));
  });
}

// Makes every block store its arrays, edges and running sums at t.
GCMAP_INLINE void store_pass(const StreamingLaunch& launch) {
  if (has_stopped_earlier(launch, BlockNode(launch).member, 0)) return;
  const auto always = [](const MapIndices&) { return true; };
  visit_groups(launch, BlockNode(launch), always, [&](const MapIndices& indices, Replay& replay) {
    store_changed(replay.maps(), indices);
    model::Carry carry;
    model::Terms<kUpdatePass> terms;
    prepare(replay.constants(), replay.uniforms(), indices, replay.maps(), carry, terms);
  });
  scan_stored_terms(tile_of(launch, BlockNode(launch)), launch.steps.phase);
}

template <int P, class OnStep>
GCMAP_INLINE void visit_node(const StreamingLaunch& launch, BlockNode block, OnStep on_step) {
  // The kernels that follow rely on this one having waited.
  if (P != kStartPass && has_stopped_earlier(launch, block.member, P == kUpdatePass ? 1 : 0))
    return await_previous_kernel();
  if constexpr (P == kStartPass) {
    start_pass(launch, block);
  } else if constexpr (P == kUpdatePass) {
    update_pass(launch, block, on_step);
  } else if constexpr (model::kPass[P].when == When::trajectories_due) {
    trajectory_pass(launch, block);
  } else {
    later_pass<P>(launch, block, on_step);
  }
}

// A pass after the update pass may have no step to replay, so it cannot leave the wait for the previous kernel to
// `Replay`.
template <int P>
GCMAP_INLINE void begin_pass() {
  if constexpr (P > kUpdatePass) await_previous_kernel();
  allow_next_kernel();
}

template <int P>
GCMAP_INLINE void run_pass(const StreamingLaunch& launch) {
  begin_pass<P>();
  visit_node<P>(launch, BlockNode(launch), [](const auto&...) {});
}

}  // namespace gcmap::kernels
