// Lyapunov exponents, from the tangent vectors that an engine carries along (see model/tangent.hpp).
//
// The driver stops the engine at t = 0 and at each `next_visit`, and calls `visit` there once, before any checkpoint
// or call of `exponents` at that t. The visits that change anything depend on the transient and on [lyapunov] alone.
#pragma once

#include <span>
#include <vector>

#include "analysis/qr_monitor.hpp"
#include "analysis/tangent_vectors.hpp"

namespace gcmap::analysis {

// [system][Model::copies], descending. NaN past the dimension of a system, and when no step follows the transient.
struct Spectrum {
  std::vector<double> exponents;
  std::vector<double> errors;
};

class Lyapunov {
 public:
  // `systems` are those of the batch, numbered as in the study. The model outlives this.
  Lyapunov(const Study& study, const Model& model, const engine::Batch& batch, std::span<const u64> systems,
           Workers workers);

  [[nodiscard]] u64 next_visit(u64 t) const;  // the first after t
  // Does nothing at a t that is not due. This and `exponents` are collective for a split batch.
  void visit(Engine& engine, u64 t);
  [[nodiscard]] Spectrum exponents(Engine& engine, u64 t);  // changes neither the engine nor the state
  [[nodiscard]] QrReport qr_report() const { return monitor_.report(); }

  // [system][state_size]: what a checkpoint keeps. Every rank of a split batch has the same.
  [[nodiscard]] std::span<double> state() { return state_; }
  [[nodiscard]] static u64 state_size(const Model& model);

  // The most host memory that a visit takes on a rank that holds `own_maps` maps of each system.
  [[nodiscard]] static u64 host_bytes(const Model& model, u64 own_maps);

 private:
  [[nodiscard]] u64 next_scheduled_visit(u64 t) const;
  [[nodiscard]] u64 batch_length(u64 steps) const;
  void mark(u64 steps, std::span<const double> lengths);

  TangentVectors vectors_;
  u64 copies_;
  u64 transient_;
  u64 every_;
  QrMonitor monitor_;
  std::vector<double> state_;
};

}  // namespace gcmap::analysis
