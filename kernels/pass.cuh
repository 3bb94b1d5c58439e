// The streaming kernel that runs one pass over all maps.
//
// Each warp takes one tile (see map_indices.cuh): it loads the arrays, brings them up to date (replay.cuh), and
// computes the terms. The block reduces those to one node of the reduction tree (leaves.cuh). Blocks do not communicate
// within a launch; step_state.cuh says what orders successive kernels.
//
// One launch of the update pass may take several steps, and run the deferred passes of older ones. PassSteps in
// kernels/shared/launch.hpp says which.
//
// When histograms are due, the host launches a kernel that also counts them. There a block takes several consecutive
// nodes, one after the other, so that it has many maps for each count that it flushes.
#pragma once

#include "kernels/leaves.cuh"
#include "kernels/replay.cuh"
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
  LeafWriter<P>(launch, block).write(reduce_rows<P, false>(tile_of(launch, block), visit_group));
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

// The update pass for one group of a thread's maps. It calls count(age, constants, uniforms, indices, maps) at each
// new step.
template <class Count>
class GroupUpdate {
 public:
  GCMAP_INLINE GroupUpdate(const StreamingLaunch& launch, BlockNode block, const MapIndices& indices, Count count)
      : launch_(launch), indices_(indices), count_(count), replay_(launch, block, indices) {}

  GCMAP_INLINE Halves<kAllSteps> run() {
    const int* count = launch_.steps.count;
    replay_.go_to(kHasEarlierSteps ? count[0] + count[1] + count[2] - 1 : 0);
    if constexpr (kHasEarlierSteps) await_previous_kernel();  // There may have been no step to replay.
    visit_earlier_steps<kDeferredPasses>();
    replay_.store_if_due();
    if (kDeferredPasses == 0 || count[0] > 0) visit_new_step<kUpdatePass>(replay_.uniforms(), 0, 0);
    return halves_;
  }

 private:
  template <int D>
  GCMAP_INLINE void visit_earlier_steps() {
    using Part = EarlierSteps<D>;
    GCMAP_FOR (k, Part::kSteps) {
      if (k >= Part::count(launch_.steps)) continue;
      const model::Uniforms now = replay_.uniforms();
      model::Carry carry;
      if constexpr (D == 0) {
        carry = visit_new_step<Part::kPass>(now, replay_.age(), Part::first(k));
      } else {
        carry = visit_deferred_step<Part::kPass>(now, Part::first(k));
      }
      if (D == 0 || replay_.age() > 0) replay_.step(now, carry);
    }
    if constexpr (D > 0) visit_earlier_steps<D - 1>();
  }

  template <int P>
  GCMAP_INLINE model::Carry visit_new_step(const model::Uniforms& now, int age, int first_sum) {
    record_due_arrays(launch_, now.t, indices_, replay_.maps());
    count_(age, replay_.constants(), now, indices_, replay_.maps());
    model::Carry carry;
    model::Terms<kUpdatePass> terms;
    prepare(replay_.constants(), now, indices_, replay_.maps(), carry, terms);
    if constexpr (P == kUpdatePass && model::kLookahead > 1) {
      model::terms_by_row(replay_.constants(), now, indices_, replay_.maps(),
                          [&](auto terms_of_row) { halves_.fold_row_by_row(indices_, terms_of_row); });
    } else {
      halves_.template fold<P>(indices_, terms, first_sum);
    }
    return carry;
  }

  template <int P>
  GCMAP_INLINE model::Carry visit_deferred_step(const model::Uniforms& now, int first_sum) {
    const model::Carry carry = replay_.carry(now);
    model::Terms<P> terms;
    model::later_pass<P>(replay_.constants(), now, indices_, carry, terms);
    halves_.template fold<P>(indices_, terms, first_sum);
    return carry;
  }

  const StreamingLaunch& launch_;
  const MapIndices& indices_;
  Count count_;
  Replay replay_;
  Halves<kAllSteps> halves_{};
};

template <class Count>
GCMAP_INLINE void update_pass(const StreamingLaunch& launch, BlockNode block, Count count) {
  const MapIndices tile = tile_of(launch, block);
  const auto halves_of = [&](int group) { return GroupUpdate<Count>(launch, block, tile.group(group), count).run(); };
  LeafWriter<kAllSteps>(launch, block).write(fold_groups<false>(halves_of).joined());
}

// A pass after the update pass that is not deferred. It calls `count` in the same way, but with the carried values.
template <int P, class Count>
GCMAP_INLINE void later_pass(const StreamingLaunch& launch, BlockNode block, Count count) {
  reduce_node<P>(launch, block, [&](const MapIndices& indices, model::Terms<P>& terms) {
    Replay replay(launch, block, indices);
    replay.go_to(0);
    const model::Uniforms now = replay.uniforms();
    const model::Carry carry = replay.carry(now);
    count(0, replay.constants(), now, indices, carry);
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

// Makes every block store its arrays and edges at t.
GCMAP_INLINE void store_pass(const StreamingLaunch& launch) {
  const auto always = [](const MapIndices&) { return true; };
  visit_groups(launch, BlockNode(launch), always, [&](const MapIndices& indices, Replay& replay) {
    store_changed(replay.maps(), indices);
    model::Carry carry;
    model::Terms<kUpdatePass> terms;
    prepare(replay.constants(), replay.uniforms(), indices, replay.maps(), carry, terms);
  });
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

// A histogram with a series is due at most at t. Finding out whether it is takes a division, so those in shared memory
// are all counted, and only the flush asks. For the others in the update pass, the host says at which steps they are
// due.
template <int P>
GCMAP_INLINE void run_pass_and_count(const StreamingLaunch& launch) {
  begin_pass<P>();
  const SharedCounts shared(0, threadIdx.x, blockDim.x);
  shared.clear();
  const u32 nodes = u32(launch.out_count);
  BlockNode block(launch, (nodes + launch.nodes_per_block - 1) / launch.nodes_per_block);
  const auto due = [&] {
    return DueHistograms::at(*launch.chunk, step_state_of(launch, block.member).steps[launch.steps.phase].t);
  };
  const auto spans_steps = [](int h) {
    return P == kUpdatePass && kStepsPerPass > 1 && !model::kHistogram[h].has_series;
  };
  const auto count = [&](int age, const auto&... group) {
    const auto is_counted = [&](int h) {
      if (spans_steps(h)) return (launch.steps.counted_ages >> age & 1) != 0;
      return age == 0 && (SharedCounts::holds(h) || due().row(h) >= 0);
    };
    count_histograms<P>(group..., shared, is_counted, [&](int h) { return due().counts(h, block.member); });
  };
  block.node *= launch.nodes_per_block;
#pragma unroll 1
  for (const u32 end = min(nodes, block.node + launch.nodes_per_block); block.node < end; ++block.node) {
    __syncthreads();  // after `clear`, and before the LeafWriter reuses its shared memory
    visit_node<P>(launch, block, count);
  }
  __syncthreads();
  const DueHistograms histograms = due();
  GCMAP_FOR (h, model::kHistograms) {
    if (model::kHistogram[h].pass == P && SharedCounts::holds(h) && (spans_steps(h) || histograms.row(h) >= 0))
      shared.flush(h, histograms.counts(h, block.member));
  }
}

}  // namespace gcmap::kernels
