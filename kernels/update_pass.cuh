// The streaming kernel's update pass. One launch may take several steps, and run the deferred passes of older ones.
// PassSteps in kernels/shared/launch.hpp says which, and pass_sums.cuh where their sums go.
#pragma once

#include "kernels/leaves.cuh"
#include "kernels/replay.cuh"
#include "kernels/trajectories.cuh"

namespace gcmap::kernels {

GCMAP_INLINE void record_due_arrays(const StreamingLaunch& launch, u64 t, const MapIndices& indices,
                                    model::Maps& maps) {
  if (model::kRecordedArrays == 0 || (launch.batch.selection == nullptr && indices.first >= launch.batch.selected))
    return;
  const int row = row_at(launch.chunk->due.trajectories, t);
  if (row >= 0) record_arrays(maps, indices, *launch.chunk, row);
}

static_assert(!model::kStops || !kHasEarlierSteps, "a step must know whether the one before has stopped");

// The update pass for one group of a thread's maps. It calls on_step(age, constants, uniforms, indices, maps) at each
// new step.
template <class OnStep>
class GroupUpdate {
 public:
  GCMAP_INLINE GroupUpdate(const StreamingLaunch& launch, BlockNode block, const MapIndices& indices, OnStep on_step)
      : launch_(launch), indices_(indices), on_step_(on_step), replay_(launch, block, indices) {}

  GCMAP_INLINE Halves<kAllSteps> run() {
    if (model::kStops && replay_.end_if_stopped()) return halves_;
    replay_.go_to(kHasEarlierSteps ? launch_.steps.oldest_age() : 0);
    if constexpr (kHasEarlierSteps) await_previous_kernel();  // There may have been no step to replay.
    visit_earlier_steps<kDeferredPasses>();
    replay_.store_if_due();
    if (kSkipsPeriodic && replay_.stage() > 0) {
      visit_new_step<kWithoutPeriodic>(replay_.uniforms(), 0, 0);
    } else if (kDeferredPasses == 0 || launch_.steps.count[0] > 0) {
      visit_new_step<kUpdatePass>(replay_.uniforms(), 0, 0);
    }
    return halves_;
  }

 private:
  static constexpr bool kSkipsPeriodic =
      kStages > 1 && Reductions<kWithoutPeriodic>::kCount < Reductions<kUpdatePass>::kCount;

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
    if (replay_.stage() == 0) record_due_arrays(launch_, now.t, indices_, replay_.maps());
    on_step_(age, replay_.constants(), now, indices_, replay_.maps());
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
  OnStep on_step_;
  Replay replay_;
  Halves<kAllSteps> halves_{};
};

template <class OnStep>
GCMAP_INLINE void update_pass(const StreamingLaunch& launch, BlockNode block, OnStep on_step) {
  const MapIndices tile = tile_of(launch, block);
  const auto halves_of = [&](int /*group*/, const MapIndices& indices) {
    return GroupUpdate<OnStep>(launch, block, indices, on_step).run();
  };
  LeafWriter<kAllSteps>(launch, block).write(fold_tile<kAllSteps, false>(tile, launch.steps.phase, halves_of));
}

}  // namespace gcmap::kernels
