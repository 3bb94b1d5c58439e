// Turns the growth of the tangent vectors that an engine steps (see model/tangent.hpp) into Lyapunov exponents. This is
// the method of Benettin et al. (1980), with standard errors from batch means.
//
// Several vectors are orthonormalised by the engine, which also sums their growth. The growth of a single vector
// follows from its length.
#pragma once

#include <span>
#include <vector>

#include "analysis/qr_monitor.hpp"
#include "engine/active_batch.hpp"

namespace gcmap::analysis {

// The arrays are indexed by [system][Model::copies]. Entries beyond the dimension of a system are NaN.
struct Spectrum {
  std::vector<double> exponents;  // in descending order; NaN if no step follows the transient
  std::vector<double> errors;
  std::vector<double> vector_factors;  // in the order of the vectors: what makes the engine's arrays orthonormal
};

// `state` is [system][state_size]: the sums that must survive a checkpoint. It is the same on all ranks of a split
// batch, for which all functions that take the batch are collective.
class GrowthRates {
 public:
  explicit GrowthRates(const engine::ActiveBatch& active);

  // The first time from t on at which `sample` must be called. The times at which it changes anything depend only on
  // the study, so the exponents do not depend on chunks or checkpoints.
  [[nodiscard]] u64 next_due(u64 t) const;
  void sample(const engine::ActiveBatch& active, std::span<double> state);
  // The finite-time exponents of the interval that ends now, as [system][Model::copies]. It must be called at the end
  // of the transient, where it returns nothing, and at the end of every Tangent::interval from there on.
  [[nodiscard]] std::vector<double> end_interval(const engine::ActiveBatch& active, std::span<double> state) const;
  // For the end of a run. It orthonormalises the engine's vectors once more.
  [[nodiscard]] Spectrum finish(const engine::ActiveBatch& active, std::span<const double> state);

  [[nodiscard]] QrReport qr_report() const { return monitor_.report(); }
  [[nodiscard]] static u64 state_size(const Model& model);
  // About how often `sample` is due in this many steps after the transient.
  [[nodiscard]] static double samples(u64 steps);

 private:
  [[nodiscard]] u64 next_measurement(u64 t) const;
  [[nodiscard]] u64 sample_batch_length(u64 steps) const;
  // Reads the growth that the engine has summed, and tells the monitor of its QR decompositions.
  std::vector<double> read_totals(const engine::ActiveBatch& active);
  void end_sample_batch(const engine::ActiveBatch& active, std::span<const double> growth,
                        std::span<double> state) const;

  u64 copies_;
  u64 values_per_vector_;
  u64 transient_;
  u64 every_;
  QrMonitor monitor_;
};

}  // namespace gcmap::analysis
