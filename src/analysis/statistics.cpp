#include "analysis/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gcmap::analysis {
namespace {

constexpr size_t kFewestBatches = 4;

double sum_of(std::span<const double> values) { return std::accumulate(values.begin(), values.end(), 0.0); }

double squares_about(double centre, std::span<const double> values) {
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return squares;
}

}  // namespace

double batch_means_error(std::span<const double> means, u64 length, u64 samples) {
  if (means.size() < kFewestBatches) return ieee::nan();
  const auto batches = double(means.size());
  return std::sqrt(squares_about(sum_of(means) / batches, means) / (batches - 1) * double(length) / double(samples));
}

Summary summarise(const Statistics& statistics, u64 samples) {
  if (samples == 0) return {ieee::nan(), ieee::nan(), ieee::nan(), ieee::nan(), ieee::nan()};
  const auto& [open, closed] = statistics;
  const u64 length = sample_batch_length(samples);
  const std::span means(closed.mean, samples / length);
  const auto rest = double(samples % length);

  // All means are relative to `closed.origin`, as those of the closed sample batches are.
  const double rest_offset = rest > 0 ? open.sum / rest : 0.0;
  const double rest_mean = (open.shift - closed.origin) + rest_offset;
  const double mean = (double(length) * sum_of(means) + rest * rest_mean) / double(samples);
  const double within = closed.within + (open.squares - open.sum * rest_offset);
  const double between = double(length) * squares_about(mean, means) + rest * squares_about(mean, {&rest_mean, 1});
  const double var = (within + between) / double(samples);
  // If the sums of squares have overflowed, the variance is inf - inf = NaN although all samples are finite.
  const bool overflowed = std::isnan(var) && std::isfinite(open.low) && std::isfinite(open.high);
  return {.mean = closed.origin + mean,
          .var = overflowed ? ieee::infinity() : std::max(var, 0.0),
          .min = open.low,
          .max = open.high,
          .error = batch_means_error(means, length, samples)};
}

}  // namespace gcmap::analysis
