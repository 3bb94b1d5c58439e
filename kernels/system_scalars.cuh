// The part of a step that depends on no map. In the on-chip kernels every thread of a team computes these values for
// itself, which is faster than a broadcast. In the streaming kernels the first warp of `finalize_pass` computes them.
#pragma once

#include "kernels/tile.cuh"

namespace gcmap::kernels {

using ScheduleCursor = gcmap::ScheduleCursor<model::kHasListedTimes != 0>;

GCMAP_INLINE model::Constants constants_of(const BatchView& batch, u64 member) {
  return model::constants(batch, batch.parameters + system_of(member) * model::kParameters,
                          batch.keys + member * model::kStreams);
}

GCMAP_INLINE double* scalar_state_of(const BatchView& batch, u64 member) {
  return batch.scalar_state + member * model::kScalarState;
}

GCMAP_INLINE double& history_at(double* scalar_state, int field, u64 t) {
  return scalar_state[model::kField[field].first + (t & (model::kField[field].history - 1))];
}

GCMAP_INLINE int row_at(const Schedule& schedule, u64 t) { return ScheduleCursor(schedule, t).row_at(schedule, t); }

// Several threads may do this at the same t.
GCMAP_INLINE void note_divergence(double* scalar_state, u64 t) {
  if (scalar_state[model::kDivergedAt] < 0) scalar_state[model::kDivergedAt] = double(t);
}

// It leaves out the fields of the populations, which population_step.cuh keeps.
struct SystemScalars {
  model::Constants constants;  // fixed for the system
  model::Scalars scalars;      // t, the results of the reductions, the fields and their past values
  model::Uniforms now;         // the values of this step that the maps' formulas read, and that are equal for all maps

  GCMAP_INLINE SystemScalars(const BatchView& batch, u64 member)
      : constants(constants_of(batch, member)), scalars{}, now{} {}

  // Begins step t, when the histories hold the fields up to t - 1, and the stepped ones up to t.
  GCMAP_INLINE void load_history(double* scalar_state, u64 t) {
    GCMAP_FOR (f, model::kFields) field_at_stage_0(f) = history_at(scalar_state, f, t - 1);
    begin_step(scalar_state, t);
    GCMAP_FOR (f, model::kFields)
      if (model::kField[f].is_stepped) scalars.field[f] = history_at(scalar_state, f, t);
    model::compute_uniforms<kStartPass>(constants, scalars, now);
  }

  // Begins this stage, which follows the present one. Stage 0 is that of the next step.
  GCMAP_INLINE void begin_next(double* scalar_state, int stage = 0) {
    double next[at_least_one(model::kFields)];
    model::next_fields(constants, scalars, next);
    if (kStages > 1 && stage == 1)
      GCMAP_FOR (f, model::kFields) field_at_stage_0(f) = scalars.field[f];
    stage == 0 ? begin_step(scalar_state, scalars.t + 1) : scalars.set_stage(stage);
    GCMAP_FOR (f, model::kFields)
      if (model::kField[f].is_stepped && model::kField[f].is_of_system()) scalars.field[f] = next[f];
    model::compute_uniforms<kStartPass>(constants, scalars, now);
  }

  // Restores the fields and uniforms of a step that an earlier launch has already run.
  GCMAP_INLINE void load_fields(double* scalar_state) {
    GCMAP_FOR (f, model::kFields) scalars.field[f] = history_at(scalar_state, f, scalars.t);
    restore_uniforms<kUpdatePass>();
  }

  // Restores the step before t. For t = 0 there is none, and it begins that step instead.
  GCMAP_INLINE void load_before(double* scalar_state, u64 t) {
    load_history(scalar_state, t > 0 ? t - 1 : 0);
    if (t > 0) load_fields(scalar_state);
  }

  // Computes the uniforms that depend on the fields of pass P and of the passes after it.
  template <int P>
  GCMAP_INLINE void restore_uniforms() {
    if constexpr (P < model::kPasses) {
      if constexpr (model::kPass[P].when == When::every_step) model::compute_uniforms<P>(constants, scalars, now);
      restore_uniforms<P + 1>();
    }
  }

  // Computes the fields and uniforms of pass P. There is a branch for each value of t % kLookahead, so that each has
  // only the code that it needs.
  template <int P>
  GCMAP_INLINE void apply_reductions(const Partials<P>& roots) {
    if constexpr (P == kUpdatePass || (P == kWithoutPeriodic && kStages == 1)) {
      const int steps_ahead = int(scalars.t % model::kLookahead);
      GCMAP_FOR (k, model::kLookahead)
        if (steps_ahead == k && (k > 0 || P == kUpdatePass)) apply_reductions(roots, k);
    } else {
      apply_reductions(roots, 0);
    }
  }

  // The same for a caller that knows t % kLookahead at compile time. Only the update pass needs it.
  template <int P>
  GCMAP_INLINE void apply_reductions(const Partials<P>& roots, int steps_ahead) {
    constexpr int kOwnPass = P == kWithoutPeriodic ? kUpdatePass : P;
    GCMAP_FOR (k, Partials<P>::kCount)
      scalars.reduced[kOwnPass][k] = finalize_root(Partials<P>::kind(k), roots.value[k]);
    model::compute_fields<kOwnPass>(constants, scalars, steps_ahead);
    if constexpr (P != kStartPass) model::compute_uniforms<kOwnPass>(constants, scalars, now);
  }

  // Writes the fields to those of their histories that hold at least `shortest` values.
  GCMAP_INLINE void store_fields(double* scalar_state, u64 shortest = 1) const {
    GCMAP_FOR (f, model::kFields)
      if (model::kField[f].is_of_system() && model::kField[f].history >= shortest)
        history_at(scalar_state, f, scalars.t) = scalars.field[f];
  }

  // The first kLanes threads of the member call this after the start pass.
  GCMAP_INLINE void initialise_scalar_state(const BatchView& batch, u64 member, int lane) const {
    double* scalar_state = scalar_state_of(batch, member);
    if (!is_carried_over(batch)) scalar_state[model::kDivergedAt] = -1;
    if (model::kStops) scalar_state[model::kStoppedAt] = -1;
    GCMAP_FOR (f, model::kFields) {
      if (!model::kField[f].is_of_system() || (is_carried_over(batch) && model::kField[f].is_carried_over)) continue;
      for (u64 t = lane; t < model::kField[f].history; t += kLanes) history_at(scalar_state, f, t) = scalars.field[f];
    }
  }

 private:
  GCMAP_INLINE double& field_at_stage_0(int f) { return kStages > 1 ? scalars.earlier_field[f] : scalars.field[f]; }

  // The fields of t - 1 are not read from the histories, because another thread may only just have written them there,
  // with no barrier since. The past values stay the same through all stages.
  GCMAP_INLINE void begin_step(double* scalar_state, u64 t) {
    scalars.t = t;
    scalars.set_stage(0);
    model::load_past(constants, scalars, [&](int field, double steps) {
      return steps <= 1 ? field_at_stage_0(field) : history_at(scalar_state, field, t - u64(steps));
    });
  }
};

}  // namespace gcmap::kernels
