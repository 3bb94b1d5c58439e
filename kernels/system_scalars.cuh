// The part of a step that depends on no map. Every thread of a system works it out alike, which spares a broadcast.
#pragma once

#include "kernels/tree.cuh"

namespace gcmap::kernels {

GCMAP_INLINE model::Constants constants_of(const BatchView& batch, u64 member) {
  return model::constants(batch, batch.parameters + member * model::kParameters, batch.keys + member * model::kStreams);
}

GCMAP_INLINE double* scalar_state_of(const BatchView& batch, u64 member) {
  return batch.scalar_state + member * model::kScalarState;
}

GCMAP_INLINE double& history_at(double* scalar_state, int field, u64 t) {
  return scalar_state[model::kField[field].first + (t & (model::kField[field].history - 1))];
}

struct SystemScalars {
  model::Constants constants;
  model::Scalars scalars;
  model::Uniforms now;

  GCMAP_INLINE SystemScalars(const BatchView& batch, u64 member)
      : constants(constants_of(batch, member)), scalars{}, now{} {}

  // Takes up step t, from rings that hold t - 1.
  GCMAP_INLINE void load_history(double* scalar_state, u64 t) {
    GCMAP_FOR (f, model::kFields) scalars.field[f] = history_at(scalar_state, f, t - 1);
    begin(scalar_state, t);
  }

  // The last step's fields come from registers: one thread has only just written them to the rings.
  GCMAP_INLINE void begin(double* scalar_state, u64 t) {
    scalars.t = t;
    model::load_past(constants, scalars, [&](int field, double steps) {
      return steps <= 1 ? scalars.field[field] : history_at(scalar_state, field, t - u64(steps));
    });
    model::compute_uniforms<kStartPass>(constants, scalars, now);
  }

  // For a step that was evaluated before.
  GCMAP_INLINE void load_fields(double* scalar_state) {
    GCMAP_FOR (f, model::kFields) scalars.field[f] = history_at(scalar_state, f, scalars.t);
    restore_uniforms<kUpdatePass>();
  }

  // Computes the uniforms that depend on the fields of pass P and of the passes after it.
  template <int P>
  GCMAP_INLINE void restore_uniforms() {
    if constexpr (P < model::kPasses) {
      if constexpr (model::kPass[P].when == When::every_step) model::compute_uniforms<P>(constants, scalars, now);
      restore_uniforms<P + 1>();
    }
  }

  template <int P>
  GCMAP_INLINE void apply_reductions(const Partials<P>& roots) {
    GCMAP_FOR (k, Partials<P>::kCount) scalars.reduced[P][k] = finish(Partials<P>::kind(k), roots.value[k]);
    model::compute_fields<P>(constants, scalars);
    if constexpr (P != kStartPass) model::compute_uniforms<P>(constants, scalars, now);
  }

  // By the first kLanes threads of the system, after the start's reductions.
  GCMAP_INLINE void initialise_scalar_state(double* scalar_state, int lane) const {
    scalar_state[0] = -1;
    GCMAP_FOR (f, model::kFields) {
      for (u64 t = lane; t < model::kField[f].history; t += kLanes) history_at(scalar_state, f, t) = scalars.field[f];
    }
  }
};

}  // namespace gcmap::kernels
