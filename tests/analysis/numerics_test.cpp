// Summaries over time and the counting of gaps, each against its plain definition.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "analysis/gaps.hpp"
#include "analysis/statistics.hpp"
#include "engine/sort_key.hpp"

namespace gcmap {
namespace {

analysis::Summary summary_of(const std::vector<double>& samples) {
  Statistics statistics{};
  for (u64 k = 0; k < samples.size(); ++k) add_sample(statistics.open, statistics.closed, samples[k], k);
  return analysis::summarise(statistics, samples.size());
}

TEST(Summary, EqualsTwoPassesEvenForATinyVariance) {
  std::mt19937_64 generator(1);
  for (const u64 count : {1, 2, 31, 32, 33, 63, 64, 65, 1000, 4096, 5001}) {
    std::vector<double> samples(count);
    for (double& sample : samples) sample = 1 + 1e-10 * std::normal_distribution()(generator);
    double offset = 0;
    double var = 0;
    for (const double sample : samples) offset += (sample - 1) / double(count);
    for (const double sample : samples) var += std::pow(sample - 1 - offset, 2) / double(count);
    const analysis::Summary summary = summary_of(samples);
    EXPECT_DOUBLE_EQ(summary.mean, 1 + offset) << count;
    EXPECT_NEAR(summary.var, var, 1e-12 * var + 1e-45) << count;
    EXPECT_EQ(summary.min, std::ranges::min(samples));
    EXPECT_EQ(summary.max, std::ranges::max(samples));
    EXPECT_EQ(std::isnan(summary.error), count < 4);
  }
}

TEST(Summary, AVarianceTooLargeForADoubleIsInfinite) {
  EXPECT_EQ(summary_of({0, 1e200, -1e200}).var, ieee::infinity());
}

// For x' = 0.9 x + normal(), the mean of n samples has the variance 100/n: 19 times that of independent ones.
TEST(Summary, ErrorAllowsForCorrelation) {
  constexpr int kRuns = 20;
  std::mt19937_64 generator(2);
  std::vector<double> samples(20'000);
  double x = 0;
  double squares = 0;
  for (int run = 0; run < kRuns; ++run) {
    for (double& sample : samples) sample = x = 0.9 * x + std::normal_distribution()(generator);
    squares += std::pow(summary_of(samples).error, 2);
  }
  EXPECT_NEAR(squares / kRuns * double(samples.size()), 100, 25);
}

TEST(GapCounter, JoinsSegmentsCutAnywhere) {
  const std::vector<double> values{-3, -3, -2.95, -0.0, 0.0, 0.05, 0.1, 0.1, 1, 1.5, 1.5, 9};
  const engine::ClusterRequest request{.tolerances = {0, 0.06, 100}, .largest = 3};
  const auto segment = [&](double from, double to) {
    analysis::GapCounter counter(request);
    for (const double value : values) {
      if (from <= value && value < to) counter.add(engine::key_of(value), 1);
    }
    return counter.summary();
  };
  for (const double first : values) {
    for (const double second : values) {
      if (second < first) continue;
      analysis::GapCounter counter(request);
      for (const auto& words : {segment(-10, first), segment(first, second), segment(second, 10)})
        counter.append(words);
      std::vector<i64> counts(3);
      std::vector<i64> sizes(9);
      counter.finish(counts.data(), sizes.data());
      EXPECT_EQ(counts, (std::vector<i64>{8, 5, 1}));
      EXPECT_EQ(sizes, (std::vector<i64>{2, 2, 2, 5, 3, 2, 12, 0, 0}));
      EXPECT_EQ(counter.distinct(), 9U);
    }
  }
}

}  // namespace
}  // namespace gcmap
