#include "analysis/growth_rates.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "analysis/single_vector.hpp"
#include "analysis/statistics.hpp"

namespace gcmap::analysis {
namespace {

// Each vector's state begins with this many values. For m > 0, state[m] is the logarithmic growth from the end of the
// transient to that of sample batch m. When all values are in use, adjacent sample batches are merged in pairs, which
// doubles their length. For a single vector, state[0] is minus the logarithm of its length at the end of the transient.
constexpr u64 kGrowthValues = 16;
constexpr u64 kShortestSampleBatch = 8;
// For the finite-time exponents of a single vector, the two parts of its length at the start of the interval follow.
constexpr u64 kIntervalValues = 2;

u64 values_per_vector(const Model& model) {
  return kGrowthValues + (model.copies == 1 && model.tangent.value().interval > 0 ? kIntervalValues : 0);
}

struct Estimate {
  double exponent;
  double error;
};

Estimate estimate(const double* state, double growth, u64 steps, u64 length) {
  std::array<double, kGrowthValues> means{};
  for (u64 b = 0; b < steps / length; ++b) means[b] = (state[b + 1] - (b > 0 ? state[b] : 0.0)) / double(length);
  return {growth / double(steps), std::isfinite(growth)
                                      ? batch_means_error(std::span(means).first(steps / length), length, steps)
                                      : ieee::nan()};
}

// A vector that has vanished has the growth -inf, even if the growth before is NaN because it had vanished already.
double add_growth(double before, double log) { return log == -ieee::infinity() ? log : before + log; }

}  // namespace

GrowthRates::GrowthRates(const engine::ActiveBatch& active)
    : copies_(active.model.copies),
      values_per_vector_(values_per_vector(active.model)),
      transient_(active.batch.transient),
      every_(copies_ > 1 ? active.model.tangent.value().every : 1),
      monitor_(transient_, every_, formula::digits_of(active.model.precision)) {}

u64 GrowthRates::state_size(const Model& model) { return model.copies * values_per_vector(model); }

double GrowthRates::samples(u64 steps) {
  const double half = 0.5 * kGrowthValues;
  return half * std::log2(1 + double(steps) / (half * kShortestSampleBatch));
}

// The length of the sample batch that begins, or is in progress, `steps` steps after the transient.
u64 GrowthRates::sample_batch_length(u64 steps) const {
  const u64 shortest = round_up(kShortestSampleBatch, every_);
  return shortest * std::max<u64>(1, std::bit_floor(steps / shortest) / (kGrowthValues / 2));
}

u64 GrowthRates::next_due(u64 t) const {
  return copies_ == 1 ? next_measurement(t) : std::min(next_measurement(t), monitor_.next_due(t));
}

u64 GrowthRates::next_measurement(u64 t) const {
  if (t > transient_) return Schedule(transient_, sample_batch_length(t - 1 - transient_)).first_from(t);
  if (copies_ > 1) return transient_ + sample_batch_length(0);
  // An orbit that starts on a critical point makes the vector 0. So the vector is checked at t = 1, 4, 16, ... during
  // the transient, and replaced if necessary.
  u64 early = 1;
  while (early < t) early *= 4;
  return std::min(early, transient_);
}

void GrowthRates::sample(const engine::ActiveBatch& active, std::span<double> state) {
  // A chain without a transient must replace a vector that has vanished in the system before.
  if (active.t < transient_ || (active.t == 0 && active.chain_index() > 0)) replace_degenerate_vectors(active);
  if (active.t < transient_) return;
  const u64 steps = active.t - transient_;
  const bool is_between_qrs = steps % every_ != 0;
  if (is_between_qrs) return monitor_.note_trial(active.t, active.engine->orthonormalise(qr::Kind::trial));

  std::vector<double> growth;
  if (copies_ > 1) {
    growth = read_totals(active);
  } else {
    for (u64 system = 0; const Length& length : vector_lengths(active)) {
      double& offset = state[system++ * values_per_vector_];
      if (steps == 0) offset = -length.log();
      growth.push_back(offset + length.log());
    }
  }
  if (steps > 0 && steps % sample_batch_length(steps) == 0) end_sample_batch(active, growth, state);
}

std::vector<double> GrowthRates::read_totals(const engine::ActiveBatch& active) {
  std::vector<double> totals(active.batch.members);
  double unreliable = 0;
  active.for_each_member_state([&](u64 member, engine::ScalarState state) {
    totals[member] = state.growth().total;
    unreliable += state.growth().unreliable;
  });
  monitor_.note_counts(active.t, active.systems(), u64(unreliable));
  return totals;
}

void GrowthRates::end_sample_batch(const engine::ActiveBatch& active, std::span<const double> growth,
                                   std::span<double> state) const {
  const u64 steps = active.t - transient_;
  const u64 length = sample_batch_length(steps);
  const bool doubled = sample_batch_length(steps - 1) != length;
  for (u64 vector = 0; vector < growth.size(); ++vector) {
    if (active.ends()[vector / copies_].t < active.t) continue;
    double* values = &state[vector * values_per_vector_];
    for (u64 m = 1; doubled && m < kGrowthValues / 2; ++m) values[m] = values[2 * m];
    values[steps / length] = growth[vector];
  }
}

std::vector<double> GrowthRates::end_interval(const engine::ActiveBatch& active, std::span<double> state) const {
  std::vector<double> exponents(active.batch.members);
  const auto interval = double(active.model.tangent.value().interval);
  if (copies_ > 1) {
    active.for_each_member_state(
        [&](u64 member, engine::ScalarState scalars) { exponents[member] = scalars.growth().of_interval / interval; });
  } else {
    // The two parts are subtracted separately, because their sum loses digits as the run goes on.
    for (u64 system = 0; const Length& length : vector_lengths(active)) {
      double* start = &state[system * values_per_vector_ + kGrowthValues];
      const double log = 0.5 * math::log(length.squares);
      exponents[system++] = add_growth((length.exponent - start[1]) * std::numbers::ln2 - start[0], log) / interval;
      start[0] = log;
      start[1] = length.exponent;
    }
  }
  return active.t > transient_ ? exponents : std::vector<double>();
}

Spectrum GrowthRates::finish(const engine::ActiveBatch& active, std::span<const double> state) {
  const u64 vectors = active.batch.members;
  Spectrum spectrum{std::vector(vectors, ieee::nan()), std::vector(vectors, ieee::nan())};
  std::vector<double> growth;
  if (copies_ > 1) {
    growth = read_totals(active);
    const std::vector<qr::Outcome> outcomes = active.engine->orthonormalise(qr::Kind::exact);
    for (u64 system = 0; system < active.systems(); ++system)
      monitor_.note_last(active.ends()[system].t, std::span(outcomes).subspan(system * copies_, copies_));
    for (u64 vector = 0; vector < vectors; ++vector) {
      growth[vector] = add_growth(growth[vector], outcomes[vector].log);
      spectrum.vector_factors.push_back(std::isnan(outcomes[vector].log) ? ieee::nan() : 1.0);
    }
  } else {
    for (u64 system = 0; const Length& length : vector_lengths(active)) {
      growth.push_back(add_growth(state[system++ * values_per_vector_], length.log()));
      spectrum.vector_factors.push_back(length.normalising_factor());
    }
  }

  std::vector<Estimate> estimates;
  for (u64 first = 0; first < vectors; first += copies_) {
    const u64 end = active.ends()[first / copies_].t;
    if (end <= transient_) continue;
    const u64 steps = end - transient_;
    estimates.clear();
    for (u64 vector = first; vector < first + copies_; ++vector) {
      const Estimate found =
          estimate(&state[vector * values_per_vector_], growth[vector], steps, sample_batch_length(steps));
      if (!std::isnan(found.exponent)) estimates.push_back(found);
    }
    std::ranges::sort(estimates, std::greater(), [](const Estimate& e) { return std::pair(e.exponent, e.error); });
    std::ranges::transform(estimates, &spectrum.exponents[first], &Estimate::exponent);
    std::ranges::transform(estimates, &spectrum.errors[first], &Estimate::error);
  }
  return spectrum;
}

}  // namespace gcmap::analysis
