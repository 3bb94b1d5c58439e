// The streaming kernel that runs one pass over all maps.
//
// Each warp takes one tile (see map_indices.cuh): it loads the arrays, computes the terms and reduces them with
// shuffles. After a __syncthreads(), the first warp combines the warps' results, and the block writes one node of the
// reduction tree. Blocks do not communicate within a launch; step_state.cuh says what orders successive kernels.
//
// To save memory traffic, a block stores its maps only at every kReplay-th step. In between, it replays (recomputes)
// the steps since its last store, using the saved uniforms of those steps. A step then moves little more than one read
// of the arrays. The blocks store at different steps, so that every pass has the same mix of traffic and arithmetic.
//
// At a step at which histograms are due, the host launches a kernel that also counts them. There a block takes several
// consecutive nodes, one after the other, so that it has many maps for each count that it flushes.
#pragma once

#include "kernels/step_state.cuh"
#include "kernels/trajectories.cuh"

namespace gcmap::kernels {

GCMAP_INLINE MapIndices tile_of(const StreamingLaunch& launch, BlockNode block) {
  const u64 tile = u64(block.node) * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  return MapIndices::of_tile(launch.batch, block.member, tile, threadIdx.x % kWarp);
}

// Calls visit(indices, terms) for each group of the thread's maps, and writes the block's partial results.
template <int P, class Visit>
GCMAP_INLINE void reduce_node(const StreamingLaunch& launch, BlockNode block, Visit visit) {
  const auto visit_group = [&](int, const MapIndices& group, model::Terms<P>& terms) { visit(group, terms); };
  block.write(launch, combine_warps<kWarps>(reduce_tile<P, false>(tile_of(launch, block), visit_group)));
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

// The number of steps since the last t at which a node's maps are due to be stored. It is 0 if that is the present t.
GCMAP_INLINE int steps_since_store(const StreamingLaunch& launch, BlockNode block) {
  return (launch.phase + block.node) % kReplay;
}

// Returns the maps at the present t, by loading the arrays and recomputing the steps since they were stored. Only the
// last of those steps needs results of the previous kernel, so the wait for that kernel comes just before it.
GCMAP_INLINE model::Maps replay(const StreamingLaunch& launch, BlockNode block, const MapIndices& indices) {
  const StepState& state = step_state_of(launch, block.member);
  model::Maps maps;
  load_all(maps, indices);
  const model::Constants constants = state.system.constants;
  const int steps_behind =
      steps_since_store(launch, block) == 0 && !launch.is_step_taken ? kReplay : steps_since_store(launch, block);
#pragma unroll 1
  for (int back = min(steps_behind, launch.stale_steps); back > 0; --back) {
    if (back == 1) await_previous_kernel();
    const model::Uniforms uniforms = state.steps[launch.phase - back + (back > launch.phase ? kPhases : 0)];
    model::update(constants, uniforms, indices, carry_of(constants, uniforms, indices, maps), maps);
  }
  return maps;
}

GCMAP_INLINE void start_pass(const StreamingLaunch& launch, BlockNode block) {
  reduce_node<kStartPass>(launch, block, [&](const MapIndices& indices, model::Terms<kStartPass>& terms) {
    initialise(constants_of(launch.batch, indices.member), indices, terms);
  });
}

GCMAP_INLINE void record_due_arrays(const StreamingLaunch& launch, u64 t, const MapIndices& indices,
                                    model::Maps& maps) {
  if (model::kRecordedArrays == 0 || (launch.batch.selection == nullptr && indices.first >= launch.batch.selected))
    return;
  const int row = row_at(launch.chunk->due.trajectories, t);
  if (row >= 0) record_arrays(maps, indices, *launch.chunk, row);
}

// Calls count(constants, uniforms, indices, maps) for each group. With `launch.is_step_taken` it takes no new step, but
// makes every block store its arrays and halo values at t.
template <class Count>
GCMAP_INLINE void update_pass(const StreamingLaunch& launch, BlockNode block, Count count) {
  const StepState& state = step_state_of(launch, block.member);
  reduce_node<kUpdatePass>(launch, block, [&](const MapIndices& indices, model::Terms<kUpdatePass>& terms) {
    model::Maps maps = replay(launch, block, indices);
    const model::Uniforms now = state.steps[launch.phase];
    if (launch.is_step_taken || steps_since_store(launch, block) == 0) store_changed(maps, indices);
    record_due_arrays(launch, now.t, indices, maps);
    count(state.system.constants, now, indices, maps);
    model::Carry carry;
    prepare(state.system.constants, now, indices, maps, carry, terms);
  });
}

// A pass after the update pass. It calls `count` in the same way, but with the carried values.
template <int P, class Count>
GCMAP_INLINE void later_pass(const StreamingLaunch& launch, BlockNode block, Count count) {
  const StepState& state = step_state_of(launch, block.member);
  reduce_node<P>(launch, block, [&](const MapIndices& indices, model::Terms<P>& terms) {
    const model::Constants& constants = state.system.constants;
    const model::Maps maps = replay(launch, block, indices);
    const model::Uniforms now = state.steps[launch.phase];
    const model::Carry carry = carry_of(constants, now, indices, maps);
    count(constants, now, indices, carry);
    model::later_pass<P>(constants, now, indices, carry, terms);
  });
}

GCMAP_INLINE void trajectory_pass(const StreamingLaunch& launch, BlockNode block) {
  const StepState& state = step_state_of(launch, block.member);
#pragma unroll 1
  for (int group = 0; group < kGroups; ++group) {
    const MapIndices indices = tile_of(launch, block).group(group);
    if (!may_be_recorded(indices)) continue;
    const model::Uniforms now = state.steps[launch.phase];
    record_formulas(state.system.constants, now, replay(launch, block, indices), indices, *launch.chunk,
                    row_at(launch.chunk->due.trajectories, now.t));
  }
}

template <int P, class Count>
GCMAP_INLINE void visit_node(const StreamingLaunch& launch, BlockNode block, Count count) {
  if constexpr (P == kStartPass) {
    start_pass(launch, block);
  } else if constexpr (P == kUpdatePass) {
    update_pass(launch, block, count);
  } else if constexpr (model::kPass[P].when == When::trajectories_due) {
    trajectory_pass(launch, block);
  } else {
    later_pass<P>(launch, block, count);
  }
}

// A pass after the update pass may have no step to replay, so it cannot leave the wait for the previous kernel to
// `replay`.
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

// Finding out whether a histogram is due takes a division. So those in shared memory are all counted, and only the
// flush asks.
template <int P>
GCMAP_INLINE void run_pass_and_count(const StreamingLaunch& launch) {
  begin_pass<P>();
  const SharedCounts shared(0, threadIdx.x, blockDim.x);
  shared.clear();
  const u32 nodes = u32(launch.out_count);
  BlockNode block(launch, (nodes + launch.nodes_per_block - 1) / launch.nodes_per_block);
  const auto due = [&] {
    return DueHistograms::at(*launch.chunk, step_state_of(launch, block.member).steps[launch.phase].t);
  };
  const auto count = [&](const auto&... group) {
    count_histograms<P>(
        group..., shared, [&](int h) { return SharedCounts::holds(h) || due().row(h) >= 0; },
        [&](int h) { return due().counts(h, block.member); });
  };
  block.node *= launch.nodes_per_block;
#pragma unroll 1
  for (const u32 end = min(nodes, block.node + launch.nodes_per_block); block.node < end; ++block.node) {
    __syncthreads();  // after `clear`, and before `combine_warps` reuses its shared memory
    visit_node<P>(launch, block, count);
  }
  __syncthreads();
  const DueHistograms histograms = due();
  GCMAP_FOR (h, model::kHistograms) {
    if (model::kHistogram[h].pass == P && SharedCounts::holds(h) && histograms.row(h) >= 0)
      shared.flush(h, histograms.counts(h, block.member));
  }
}

}  // namespace gcmap::kernels
