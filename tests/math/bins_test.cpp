// The fast search for a value's bin agrees with a search among numpy's edges, above all next to those edges.
#include "kernels/shared/bins.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

namespace gcmap {
namespace {

// The edge, its nearest neighbours, and values further and further from it.
std::vector<double> values_around(double edge, double bin_width) {
  std::vector<double> values{edge};
  for (const double side : {-1.0, 1.0}) {
    double near = edge;
    for (int k = 0; k < 3; ++k) values.push_back(near = std::nextafter(near, side * INFINITY));
    for (int k = 1; k < 40; ++k) values.push_back(edge + side * std::ldexp(bin_width, -k));
  }
  return values;
}

void expect_bins_of_numpy(const Bins& bins, std::mt19937_64& random) {
  const BinFinder finder(bins);
  const double width = (bins.to - bins.from) / bins.count;
  const auto edge = [&](int bin) { return bin == bins.count ? bins.to : bin * width + bins.from; };
  std::vector<double> values{ieee::nan(), ieee::infinity(), -ieee::infinity(), 0.0, -0.0, 1e300, -1e300};
  for (const int bin : {0, 1, bins.count / 2, int(random() % bins.count), bins.count - 1, bins.count})
    std::ranges::copy(values_around(edge(bin), width), std::back_inserter(values));
  for (const double value : values) {
    u32 least_fraction = ~0U;
    const u32 guess = finder.guess(value, least_fraction);
    const int bin = int(finder.corrected(value, guess));
    ASSERT_TRUE(!finder.is_certain(least_fraction) || int(guess) == bin) << value;
    ASSERT_EQ(bin == bins.count ? -1 : bin, bins.of(value)) << value;
    ASSERT_EQ(bin < bins.count, value >= bins.from && value <= bins.to) << value;
    ASSERT_TRUE(bin == bins.count || (edge(bin) <= value && (value < edge(bin + 1) || bin + 1 == bins.count))) << value;
  }
}

TEST(Bins, AreThoseOfNumpyAtTheEdges) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const Bins& bins :
       {Bins{-1, 1, 256}, {0, 1, 1 << 20}, {-8e307, 8e307, 1}, {0, 1e-305, 1000}, {1e15, 1e15 + 8, 7}})
    expect_bins_of_numpy(bins, random);
  for (int k = 0; k < 3000; ++k) {
    const int count = 1 + int(random() % (1U << random() % 21));
    const double from = std::ldexp(uniform(random), int(random() % 200) - 100);
    const double bin_width = std::ldexp(std::abs(from) * (2 + uniform(random)), 4 - int(random() % 54));
    expect_bins_of_numpy({from, from + count * bin_width, count}, random);
  }
}

TEST(Bins, AreGuessedWithCertaintyAwayFromTheEdges) {
  const BinFinder finder({-1, 1, 256});
  u32 least_fraction = ~0U;
  EXPECT_EQ(finder.guess(1e-9, least_fraction), 128);
  EXPECT_EQ(finder.guess(-1e-9, least_fraction), 127);
  EXPECT_TRUE(finder.is_certain(least_fraction));
}

}  // namespace
}  // namespace gcmap
