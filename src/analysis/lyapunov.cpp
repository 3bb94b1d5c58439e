#include "analysis/lyapunov.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "analysis/statistics.hpp"

namespace gcmap::analysis {
namespace {

// A vector's growth since the transient is state[0] plus the logarithm of its present length. state[m] is the growth
// at the end of batch m. When the batches run out, neighbours merge and their length doubles.
constexpr u64 kMarks = 16;
constexpr u64 kShortestBatch = 8;

struct Estimate {
  double exponent;
  double error;
};

Estimate estimate(const double* state, double log_length, u64 steps, u64 length) {
  // A single vector that was lost before the first step has no length to compare with.
  const double growth = log_length == -ieee::infinity() ? log_length : state[0] + log_length;
  std::array<double, kMarks> means{};
  for (u64 b = 0; b < steps / length; ++b) means[b] = (state[b + 1] - (b > 0 ? state[b] : 0.0)) / double(length);
  return {growth / double(steps),
          std::isfinite(growth) ? batch_error(std::span(means).first(steps / length), length, steps) : ieee::nan()};
}

}  // namespace

Lyapunov::Lyapunov(const Study& study, const Model& model, const engine::Batch& batch, std::span<const u64> systems,
                   Workers workers)
    : vectors_(study, model, batch, systems, std::move(workers)),
      copies_(model.copies),
      transient_(study.transient),
      every_(model.copies > 1 ? study.lyapunov.value().every : 1),
      monitor_(every_, model.precision),
      state_(systems.size() * state_size(model)) {}

u64 Lyapunov::state_size(const Model& model) { return model.copies * kMarks; }

u64 Lyapunov::host_bytes(const Model& model, u64 own_maps) { return TangentVectors::host_bytes(model, own_maps); }

// Of the batch that begins `steps` after the transient, or is under way then.
u64 Lyapunov::batch_length(u64 steps) const {
  const u64 shortest = round_up(kShortestBatch, every_);
  return shortest * std::max<u64>(1, std::bit_floor(steps / shortest) / (kMarks / 2));
}

u64 Lyapunov::next_visit(u64 t) const {
  if (copies_ == 1 || t < transient_) return next_scheduled_visit(t);
  const u64 since_qr = (t - transient_) % every_;
  return t - since_qr + monitor_.next_probe(since_qr);
}

u64 Lyapunov::next_scheduled_visit(u64 t) const {
  if (t >= transient_) {
    const u64 spacing = copies_ > 1 ? every_ : batch_length(t - transient_);
    return transient_ + round_up(t - transient_ + 1, spacing);
  }
  if (copies_ > 1) return t + 1 + (transient_ - t - 1) % every_;
  // A start on a critical point wipes out the vector, so a few early visits look for that.
  u64 early = 1;
  while (early <= t) early *= 4;
  return std::min(early, transient_);
}

void Lyapunov::visit(Engine& engine, u64 t) {
  if (t > 0 && next_visit(t - 1) != t) return;
  if (t > 0 && next_scheduled_visit(t - 1) != t) {
    return monitor_.note_probe((t - transient_) % every_,
                               vectors_.orthonormalise(engine, t, {.write = false}).bits_lost);
  }
  std::vector<double> lengths;  // the logarithms, at the end of the visit
  if (copies_ > 1) {
    const auto [shrunk, bits_lost] = vectors_.orthonormalise(engine, t, {.exact = t == transient_});
    if (t <= transient_) return;
    monitor_.note_qr(bits_lost);
    for (u64 vector = 0; vector < shrunk.size(); ++vector) state_[vector * kMarks] += shrunk[vector];
    lengths.resize(shrunk.size());
  } else if (t >= transient_) {
    lengths = vectors_.log_lengths(engine, t);
  } else {
    if (t > 0) vectors_.replace_lost(engine, t);
    return;
  }
  mark(t - transient_, lengths);
}

void Lyapunov::mark(u64 steps, std::span<const double> lengths) {
  const u64 length = batch_length(steps);
  if (steps % length != 0) return;
  const bool doubled = steps > 0 && batch_length(steps - 1) != length;
  for (u64 vector = 0; vector < lengths.size(); ++vector) {
    double* state = &state_[vector * kMarks];
    for (u64 m = 1; doubled && m < kMarks / 2; ++m) state[m] = state[2 * m];
    state[steps / length] = steps == 0 ? -lengths[vector] : state[0] + lengths[vector];
  }
}

Spectrum Lyapunov::exponents(Engine& engine, u64 t) {
  const u64 vectors = state_.size() / kMarks;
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
      const Estimate found = estimate(&state_[vector * kMarks], lengths[vector], steps, batch_length(steps));
      if (!std::isnan(found.exponent)) estimates.push_back(found);
    }
    std::ranges::sort(estimates, std::greater(), [](const Estimate& e) { return std::pair(e.exponent, e.error); });
    std::ranges::transform(estimates, &spectrum.exponents[first], &Estimate::exponent);
    std::ranges::transform(estimates, &spectrum.errors[first], &Estimate::error);
  }
  return spectrum;
}

}  // namespace gcmap::analysis
