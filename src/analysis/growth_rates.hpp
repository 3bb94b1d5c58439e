// Measures the growth of the tangent vectors that an engine steps (see model/tangent.hpp), which gives the Lyapunov
// exponents. This is the method of Benettin et al. (1980), with standard errors from batch means.
#pragma once

#include <span>
#include <vector>

#include "analysis/qr_monitor.hpp"
#include "analysis/tangent_vectors.hpp"

namespace gcmap::analysis {

// Both arrays are indexed by [system][Model::copies], with each system's exponents in descending order. Entries beyond
// the dimension of a system are NaN, and so are all entries if no step follows the transient.
struct Spectrum {
  std::vector<double> exponents;
  std::vector<double> errors;
};

// `growth` is [system][state_size]: the sums that must survive a checkpoint. It is the same on all ranks of a split
// batch, for which `sample` and `exponents` are collective.
class GrowthRates {
 public:
  // If a system has several vectors, they are orthonormalised at intervals of `every` steps.
  GrowthRates(const engine::ActiveBatch& active, u64 every);

  // The first time from t on at which `sample` must be called. The times at which it changes anything depend only on
  // the transient and on `every`, so the exponents do not depend on chunks or checkpoints.
  [[nodiscard]] u64 next_due(u64 t) const;
  void sample(Engine& engine, u64 t, std::span<double> growth);
  // Does not change the engine.
  [[nodiscard]] Spectrum exponents(Engine& engine, u64 t, std::span<const double> growth);
  [[nodiscard]] QrReport qr_report() const { return monitor_.report(); }

  [[nodiscard]] static u64 state_size(const Model& model);

 private:
  [[nodiscard]] u64 next_measurement(u64 t) const;
  [[nodiscard]] u64 sample_batch_length(u64 steps) const;
  void end_sample_batch(u64 steps, std::span<const double> lengths, std::span<double> growth) const;

  TangentVectors vectors_;
  u64 copies_;
  u64 transient_;
  u64 every_;
  QrMonitor monitor_;
};

}  // namespace gcmap::analysis
