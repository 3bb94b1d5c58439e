#include "analysis/growth_rates.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "analysis/statistics.hpp"

namespace gcmap::analysis {
namespace {

// Each vector has this many values of state. Its logarithmic growth since the transient is state[0] plus the logarithm
// of its current length. For m > 0, state[m] is the growth at the end of sample batch m. When all values are in use,
// adjacent sample batches are merged in pairs, which doubles their length.
constexpr u64 kValuesPerVector = 16;
constexpr u64 kShortestSampleBatch = 8;

struct Estimate {
  double exponent;
  double error;
};

Estimate estimate(const double* state, double log_length, u64 steps, u64 length) {
  // If a single vector was already 0 at the end of the transient, state[0] is +inf, and the sum would be NaN.
  const double growth = log_length == -ieee::infinity() ? log_length : state[0] + log_length;
  std::array<double, kValuesPerVector> means{};
  for (u64 b = 0; b < steps / length; ++b) means[b] = (state[b + 1] - (b > 0 ? state[b] : 0.0)) / double(length);
  return {growth / double(steps), std::isfinite(growth)
                                      ? batch_means_error(std::span(means).first(steps / length), length, steps)
                                      : ieee::nan()};
}

}  // namespace

GrowthRates::GrowthRates(const engine::ActiveBatch& active, u64 every)
    : vectors_(active),
      copies_(active.model.copies),
      transient_(active.batch.transient),
      every_(copies_ > 1 ? every : 1),
      monitor_(every_, active.model.precision) {}

u64 GrowthRates::state_size(const Model& model) { return model.copies * kValuesPerVector; }

// The length of the sample batch that begins, or is in progress, `steps` steps after the transient.
u64 GrowthRates::sample_batch_length(u64 steps) const {
  const u64 shortest = round_up(kShortestSampleBatch, every_);
  return shortest * std::max<u64>(1, std::bit_floor(steps / shortest) / (kValuesPerVector / 2));
}

// Between two QR decompositions the monitor may ask for probes (see qr_monitor.hpp).
u64 GrowthRates::next_due(u64 t) const {
  if (copies_ == 1 || t <= transient_) return next_measurement(t);
  const u64 since_qr = (t - 1 - transient_) % every_;
  return t - 1 - since_qr + monitor_.next_probe(since_qr);
}

// The first time from t on at which the vectors are orthonormalised, or the length of a single vector is read.
u64 GrowthRates::next_measurement(u64 t) const {
  if (t == 0) return 0;
  if (copies_ > 1) return Schedule(transient_ % every_, every_).first_from(t);
  if (t > transient_) return Schedule(transient_, sample_batch_length(t - 1 - transient_)).first_from(t);
  // An orbit that starts on a critical point makes the vector 0. So the vector is checked at t = 1, 4, 16, ... during
  // the transient, and replaced if necessary.
  u64 early = 1;
  while (early < t) early *= 4;
  return std::min(early, transient_);
}

void GrowthRates::sample(Engine& engine, u64 t, std::span<double> growth) {
  if (next_measurement(t) != t) {
    return monitor_.note_probe((t - transient_) % every_,
                               vectors_.orthonormalise(engine, t, {.write = false}).bits_lost);
  }
  std::vector<double> lengths;  // the logarithms of the vectors' lengths after this call
  if (copies_ > 1) {
    const auto [log_factors, bits_lost] = vectors_.orthonormalise(engine, t, {.exact = t == transient_});
    if (t <= transient_) return;
    monitor_.note_qr(bits_lost);
    for (u64 vector = 0; vector < log_factors.size(); ++vector)
      growth[vector * kValuesPerVector] += log_factors[vector];
    lengths.resize(log_factors.size());
  } else if (t >= transient_) {
    lengths = vectors_.log_lengths(engine, t);
  } else {
    if (t > 0) vectors_.replace_degenerate(engine, t);
    return;
  }
  end_sample_batch(t - transient_, lengths, growth);
}

void GrowthRates::end_sample_batch(u64 steps, std::span<const double> lengths, std::span<double> growth) const {
  const u64 length = sample_batch_length(steps);
  if (steps % length != 0) return;
  const bool doubled = steps > 0 && sample_batch_length(steps - 1) != length;
  for (u64 vector = 0; vector < lengths.size(); ++vector) {
    double* state = &growth[vector * kValuesPerVector];
    for (u64 m = 1; doubled && m < kValuesPerVector / 2; ++m) state[m] = state[2 * m];
    state[steps / length] = steps == 0 ? -lengths[vector] : state[0] + lengths[vector];
  }
}

Spectrum GrowthRates::exponents(Engine& engine, u64 t, std::span<const double> growth) {
  const u64 vectors = growth.size() / kValuesPerVector;
  Spectrum spectrum{std::vector(vectors, ieee::nan()), std::vector(vectors, ieee::nan())};
  if (t <= transient_) return spectrum;
  const u64 steps = t - transient_;
  std::vector<double> lengths;
  if (copies_ > 1) {
    TangentVectors::Factors factors = vectors_.orthonormalise(engine, t, {.exact = true, .write = false});
    if (steps % every_ != 0) monitor_.note_qr(factors.bits_lost);
    lengths = std::move(factors.logs);
  } else {
    lengths = vectors_.log_lengths(engine, t);
  }
  std::vector<Estimate> estimates;
  for (u64 first = 0; first < vectors; first += copies_) {
    estimates.clear();
    for (u64 vector = first; vector < first + copies_; ++vector) {
      const Estimate found =
          estimate(&growth[vector * kValuesPerVector], lengths[vector], steps, sample_batch_length(steps));
      if (!std::isnan(found.exponent)) estimates.push_back(found);
    }
    std::ranges::sort(estimates, std::greater(), [](const Estimate& e) { return std::pair(e.exponent, e.error); });
    std::ranges::transform(estimates, &spectrum.exponents[first], &Estimate::exponent);
    std::ranges::transform(estimates, &spectrum.errors[first], &Estimate::error);
  }
  return spectrum;
}

}  // namespace gcmap::analysis
