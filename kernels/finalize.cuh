// The streaming kernels that do the work of a step which depends on no map.
//
// `finalize_pass` follows a pass, and has one block for each member. The block computes the root of each reduction (see
// tree_reduce.cuh). Its first warp then computes the fields, and records the steps that are complete. `predict_fields`
// comes before an update pass that takes several steps, and has one thread for each member.
#pragma once

#include "kernels/tree_reduce.cuh"

namespace gcmap::kernels {

GCMAP_INLINE void save_uniforms(StepState& state, const SystemScalars& system) {
  state.steps[system.scalars.substep() % kPhases] = system.now;
}

// Moves `system` to the beginning of the next stage or step, and saves the uniforms that are known by then.
GCMAP_INLINE void advance_state(StepState& state, SystemScalars& system, double* scalar_state) {
  system.begin_next(scalar_state, (system.scalars.stage() + 1) % kStages);
  save_uniforms(state, system);
}

// Saves a step whose fields are all known, and begins the next. The StepState of a member that has stopped still counts
// the steps, so that the passes can tell how long ago that was.
GCMAP_INLINE void end_step(StepState& state, SystemScalars& system, double* scalar_state, bool has_stopped = false) {
  if (!has_stopped && system.scalars.stage() == 0) system.store_fields(scalar_state);
  if constexpr (kHasEarlierSteps) state.open_steps[system.scalars.t % StepState::kOpenSteps] = system.scalars;
  advance_state(state, system, scalar_state);
}

// The constants are not written back, because the next pass may already be reading them.
GCMAP_INLINE void save_system(StepState& state, const SystemScalars& system) {
  state.system.scalars = system.scalars;
  state.system.now = system.now;
}

// Computes the fields of all new steps of the next update pass but the last. They need no reduction.
GCMAP_INLINE void predict_fields(const StreamingLaunch& launch) {
  allow_next_kernel();
  await_previous_kernel();
  const u64 member = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (member >= launch.batch.members) return;
  StepState& state = step_state_of(launch, member);
  SystemScalars system = state.system;
#pragma unroll 1
  for (int step = 0; step < EarlierSteps<0>::count(launch.steps); ++step) {
    system.apply_reductions(Partials<kWithoutPeriodic>{});
    save_uniforms(state, system);
    end_step(state, system, scalar_state_of(launch.batch, member));
  }
  save_system(state, system);
}

// The roots for pass P, which begin at the index `first` of the list.
template <int P, int List>
GCMAP_INLINE Partials<P> part_of(const Partials<List>& roots, int first) {
  Partials<P> part;
  GCMAP_FOR (k, Partials<P>::kCount) part.value[k] = roots.value[first + k];
  return part;
}

// Gives the steps before t their roots, and computes the uniforms that follow from them. Lane k takes the k-th step of
// each part of the list. `oldest` is the t of the first step of part D.
template <int D>
GCMAP_INLINE void apply_to_earlier_steps(StepState& state, const PassSteps& steps, const Partials<kAllSteps>& roots,
                                         u64 oldest) {
  using Part = EarlierSteps<D>;
  constexpr int kPass = kUpdatePass + D;
  if constexpr (Part::kSteps * Part::kPerStep > 0) {
    Partials<Part::kPass> own{};
    GCMAP_FOR (k, Part::kSteps)
      if (threadIdx.x == k) own = part_of<Part::kPass>(roots, Part::first(k));
    if (int(threadIdx.x) < Part::count(steps)) {
      const u64 t = oldest + threadIdx.x;
      model::Scalars& scalars = state.open_steps[t % StepState::kOpenSteps];
      GCMAP_FOR (k, Part::kPerStep) scalars.reduced[kPass][k] = finalize_root(own.kind(k), own.value[k]);
      model::compute_uniforms<kPass>(state.system.constants, scalars, state.steps[t % kPhases]);
    }
  }
  if constexpr (D > 0) apply_to_earlier_steps<D - 1>(state, steps, roots, oldest + steps.count[D]);
}

// Records `count` steps from `first` on. get_step(t) returns the SystemScalars of one.
template <class GetStep>
GCMAP_INLINE void record_steps(const StreamingLaunch& launch, u64 member, u64 first, int count, GetStep get_step) {
  Recorder recorder(launch.batch, *launch.chunk, member, threadIdx.x, true, first);
  DueHistograms histograms(*launch.chunk, first);
#pragma unroll 1
  for (int step = 0; step < count; ++step) {
    histograms.go_to(first + step);
    recorder.record(get_step(first + step), histograms);
  }
  recorder.write_back(first + count - 1);
}

template <int P>
GCMAP_INLINE void finalize_pass(const StreamingLaunch& launch) {
  constexpr bool kUsesOpenSteps = P == kUpdatePass && kHasEarlierSteps;
  await_previous_kernel();
  allow_next_kernel();
  const u64 member = blockIdx.x;
  const auto roots = kIsOnlyByPopulation<P> ? Partials<kSumsOf<P>>{} : tree_reduce<kSumsOf<P>>(launch, member);
  if (threadIdx.x >= kWarp) return;
  double* scalar_state = scalar_state_of(launch.batch, member);
  StepState& state = step_state_of(launch, member);
  SystemScalars system = P == kStartPass ? SystemScalars(launch.batch, member) : state.system;
  // Without a new step, `system` is already at the beginning of t + 1.
  const PassSteps& steps = launch.steps;
  const bool has_new_step = !kUsesOpenSteps || steps.count[0] > 0;
  const u64 t = system.scalars.t - (has_new_step ? 0 : 1);
  system.apply_reductions(part_of<P>(roots, 0));
  if (kPopulations > 0 && threadIdx.x == 0) state.open_steps[0] = system.scalars;
  if constexpr (P == kStartPass) {
    if (threadIdx.x == 0) state.system = system;
    return system.initialise_scalar_state(launch.batch, member, threadIdx.x);
  }
  const bool has_stopped = stopped_at(launch.batch, member) >= 0;
  const bool is_recorded = launch.ends_step && !has_stopped && system.scalars.stage() == 0;

  if constexpr (kUsesOpenSteps) {
    apply_to_earlier_steps<kDeferredPasses>(state, steps, roots, t - steps.oldest_age());
  } else if (is_recorded) {
    record_steps(launch, member, t, 1, [&](u64) { return system; });
  }
  // All lanes must have read `state.system` before lane 0 overwrites it.
  __syncwarp();
  if (threadIdx.x == 0 && has_new_step) {
    save_uniforms(state, system);
    if (is_recorded && stops(launch.batch, system)) scalar_state[model::kStoppedAt] = double(t);
    if (launch.ends_step) end_step(state, system, scalar_state, has_stopped);
    save_system(state, system);
  }
  if constexpr (kUsesOpenSteps) {
    __syncwarp();
    if (steps.recorded == 0) return;
    record_steps(launch, member, t - steps.oldest_age(), steps.recorded, [&](u64 step) {
      system.scalars = state.open_steps[step % StepState::kOpenSteps];
      return system;
    });
  }
}

}  // namespace gcmap::kernels
