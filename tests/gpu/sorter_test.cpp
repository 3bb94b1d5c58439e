// Compares the GPU's sort for clusters with the definition, also when little memory forces it to work in segments.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "analysis/gaps.hpp"
#include "gpu/gpu_device.hpp"
#include "gpu/gpu_sorter.hpp"

namespace gcmap {
namespace {

struct Found {
  std::vector<i64> counts, sizes;
  u64 distinct = 0;
  bool operator==(const Found&) const = default;
};

Found by_definition(const engine::ClusterRequest& request, std::span<const double> x, std::span<const float> y) {
  std::vector<double> sorted(x.begin(), x.end());
  std::ranges::sort(sorted);
  std::set<std::pair<u64, u32>> rows;
  for (size_t i = 0; i < x.size(); ++i) rows.emplace(ieee::to_bits(x[i]), ieee::to_bits(y[i]));
  Found found{.distinct = rows.size()};
  for (const double tolerance : request.tolerances) {
    std::vector<i64> sizes{1};
    for (size_t i = 1; i < sorted.size(); ++i) {
      if (sorted[i] - sorted[i - 1] > tolerance) sizes.push_back(0);
      ++sizes.back();
    }
    found.counts.push_back(i64(sizes.size()));
    std::ranges::sort(sizes, std::greater());
    sizes.resize(request.largest);
    found.sizes.insert(found.sizes.end(), sizes.begin(), sizes.end());
  }
  return found;
}

// The systems go from synchronised, through many repeated values, to all different.
void compare_with_definition(u64 systems, u64 maps, u64 memory) {
  std::mt19937_64 random(maps);
  std::normal_distribution<double> normal;
  std::vector<double> x(systems * maps);
  std::vector<float> y(x.size());
  for (u64 i = 0; i < x.size(); ++i) {
    const double levels = std::array{0.0, 2.0, 300.0, 1e12}[i / maps % 4];
    x[i] = std::floor(levels * normal(random)) / (levels + 1);
    y[i] = float(random() % 3);
  }
  const gpu::cuda::Stream stream;
  const auto x_on_device = gpu::cuda::uploaded(x, stream);
  const auto y_on_device = gpu::cuda::uploaded(y, stream);
  const auto address_of = [&](u32 array) -> const void* {
    return array == 0 ? static_cast<void*>(x_on_device.get()) : y_on_device.get();
  };
  Model model;
  model.arrays = {{"x", model::Array::Role::state, Precision::f64}, {"y", model::Array::Role::state, Precision::f32}};
  const engine::Batch batch{.partition = {maps, 1}};
  const auto sorter = gpu::make_gpu_sorter({model, batch, address_of, stream, nullptr, memory});

  const engine::ClusterRequest request{.arrays = {0, 1}, .tolerances = {0, 1e-3, 0.2, 100}, .largest = 5};
  const u64 at_once = sorter->systems_at_once(request);
  for (u64 begin = 0; begin < systems; begin += at_once) {
    const Range group{begin, std::min(systems, begin + at_once)};
    const std::span summaries = sorter->summarise(request, group, {});
    const u64 words = summaries.size() / group.size();
    for (u64 system = group.begin; system < group.end; ++system) {
      analysis::GapCounter counter(request);
      counter.append(summaries.subspan((system - begin) * words, words));
      Found found{std::vector<i64>(4), std::vector<i64>(20), counter.distinct()};
      counter.finish(found.counts.data(), found.sizes.data());
      ASSERT_TRUE(found == by_definition(request, std::span(x).subspan(system * maps, maps),
                                         std::span(y).subspan(system * maps, maps)))
          << "system " << system << " of " << systems << " with " << maps << " maps";
    }
  }
}

class Sorter : public testing::Test {
  void SetUp() override {
    if (!gpu::why_no_gpu().empty()) GTEST_SKIP() << gpu::why_no_gpu();
  }
};

TEST_F(Sorter, SortsManySystemsAtOnce) {
  for (const u64 maps : {1, 2, 3, 200, 256, 10'007}) compare_with_definition(17, maps, 1UL << 30);
}

TEST_F(Sorter, SortsTheSystemsThatFitInItsMemory) { compare_with_definition(101, 200, 1UL << 18); }

TEST_F(Sorter, SortsALargerSystemInSegments) {
  compare_with_definition(4, 30'011, 1UL << 18);
  compare_with_definition(4, 200, 1UL << 10);
}

}  // namespace
}  // namespace gcmap
