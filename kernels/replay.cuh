// Brings one group of a thread's maps from the time at which they were stored to the present t of a streaming kernel.
//
// To save memory traffic, a block stores its maps only once in kReplay update passes. In between, it replays
// (recomputes) the steps since its last store, using the saved uniforms of those steps. A pass then moves little more
// than one read of the arrays. The blocks store at different times, so that every pass has the same mix of traffic and
// arithmetic. Times are given as `age`: the number of steps before t.
//
// In a flow, each stage counts as a step here, and kReplay divides kStages. All blocks then store at the same stages,
// of which stage 0 is one, because that needs no temporaries.
#pragma once

#include "kernels/step_state.cuh"
#include "kernels/tile.cuh"

namespace gcmap::kernels {

class Replay {
 public:
  GCMAP_INLINE Replay(const StreamingLaunch& launch, BlockNode block, const MapIndices& indices)
      : steps_(launch.steps), state_(step_state_of(launch, block.member)), indices_(indices), turn_(turn_of(block)) {
    age_ = min(age_of_store(steps_.stored_age), steps_.stale_steps);
    load_all(maps_, indices, stage());
    constants_ = state_.system.constants;
    if constexpr (kHaloValues > 0) prefetch_edges(indices, steps_.phase, age_);
  }

  GCMAP_INLINE model::Maps& maps() { return maps_; }
  GCMAP_INLINE int age() const { return age_; }
  GCMAP_INLINE int stage() const { return int(u32(steps_.phase + kPhases - age_) % kStages); }
  GCMAP_INLINE const model::Constants& constants() const { return constants_; }
  GCMAP_INLINE model::Uniforms uniforms() const {
    const int phase = steps_.phase - age_ + (age_ > steps_.phase ? kPhases : 0);
    model::Uniforms now = state_.steps[phase];
    now.set_phase(phase);  // The loads that need it then do not wait for this one.
    return now;
  }
  GCMAP_INLINE model::Carry carry(const model::Uniforms& now) const {
    return carry_of(constants_, now, indices_, maps_);
  }

  // Only the last of these steps needs results of the previous kernel, so the wait for that kernel comes just before.
  GCMAP_INLINE void go_to(int age) {
#pragma unroll 1
    while (age_ > age) {
      if (age_ == age + 1) await_previous_kernel();
      const model::Uniforms now = uniforms();
      step(now, carry(now));
    }
  }

  GCMAP_INLINE void step(const model::Uniforms& now, const model::Carry& carry) {
    model::update(constants_, now, indices_, carry, maps_);
    --age_;
    if (kStoresOlderMaps && age_ == age_of_store(steps_.storable_age)) store_changed(maps_, indices_);
  }

  // For a member that has stopped at the step before t: takes its last update in place of the step to t, and returns
  // true. For any other it only replays the steps before that one.
  GCMAP_INLINE bool end_if_stopped() {
    if (age_ == 0) return false;
    go_to(1);
    await_previous_kernel();
    if (stopped_at(indices_.batch, indices_.member) < 0) return false;
    const model::Uniforms now = uniforms();
    model::last_update(constants_, now, indices_, carry(now), maps_);
    store_final(maps_, indices_);
    return true;
  }

  // The update pass calls this when it has reached t.
  GCMAP_INLINE void store_if_due() {
    if (!kStoresOlderMaps && age_of_store(0) == 0) store_changed(maps_, indices_, stage());
  }

 private:
  // The next launch cannot go back in time, so the maps must not be stored at a later step than its first deferred one.
  static constexpr bool kStoresOlderMaps = kDeferredPasses * kStepsPerPass > 1;

  // Maps with different turns are stored by different passes. A multiprocessor gets only a few blocks of a short pass,
  // and they may all have the same turn. So there the warps take turns instead, and the two of a block that share a
  // scheduler are as far apart as can be.
  GCMAP_INLINE static u32 turn_of(BlockNode block) {
    constexpr u32 kSchedulers = 4;
    if (kStages > 1) return 0;
    if (!kStoresByWarp) return block.node;
    return block.node + warp_in_block() % kSchedulers + warp_in_block() / kSchedulers * ((kReplay + 1) / 2);
  }

  // The age of the last of these maps' times to store that is at least `age` steps old.
  GCMAP_INLINE int age_of_store(int age) const {
    return age + int((steps_.phase + kPhases - age + turn_ * kStepsPerPass) % (kReplay * kStepsPerPass));
  }

  const PassSteps& steps_;
  const StepState& state_;
  const MapIndices& indices_;
  u32 turn_;
  model::Maps maps_;
  model::Constants constants_;
  int age_;
};

}  // namespace gcmap::kernels
