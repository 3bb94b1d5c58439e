// Tests Philox against Random123, the layout of docs/random.md and the distributions. It also checks that the draws and
// the elementary functions still have the bits of the first release.
#include "kernels/shared/random.hpp"

#include <Random123/philox.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <set>

#include "base/hash.hpp"

namespace gcmap::random {
namespace {

constexpr u64 kPairs = 50'000;
constexpr long double kPi = std::numbers::pi_v<long double>;

TEST(Philox, EqualsRandom123) {
  std::mt19937_64 generator(1);
  for (int k = 0; k < 1000; ++k) {
    const u64 key = generator();
    const u64 low = generator();
    const u64 high = generator();
    const auto words =
        r123::Philox4x32()({{u32(low), u32(low >> 32), u32(high), u32(high >> 32)}}, {{u32(key), u32(key >> 32)}});
    EXPECT_EQ(philox(key, low, high).first, u64(words[1]) << 32 | words[0]);
    EXPECT_EQ(philox(key, low, high).second, u64(words[3]) << 32 | words[2]);
    EXPECT_EQ(stream_key(key, low, high), philox(key, low, high).first);
  }
}

TEST(Layout, GivesEachMapItsOwnHalfOfABlock) {
  std::set<std::pair<u64, bool>> taken;
  for (u64 i = (1UL << 40) - 256; i < (1UL << 40) + 256; ++i) {
    EXPECT_TRUE(taken.emplace(pair_of(i), is_second(i)).second);
    EXPECT_EQ(pair_of(i), pair_of(i ^ 32));
  }
}

TEST(Layout, DrawsFollowTheirFormulas) {
  const auto unit = [](u64 bits) { return std::ldexp(static_cast<long double>(bits >> 12) + 0.5L, -52); };
  for (u64 pair = 0; pair < 10'000; ++pair) {
    const Block block = philox(7, pair, kBeforeStart);
    ASSERT_EQ(uniform(7, pair, kBeforeStart).first, unit(block.first));
    ASSERT_EQ(uniform(7, pair, kBeforeStart).second, unit(block.second));
    const long double radius = std::sqrt(-2 * std::log(unit(block.first)));
    const long double angle = 2 * kPi * std::ldexp(static_cast<long double>(block.second >> 10), -54);
    ASSERT_NEAR(normal(7, pair, kBeforeStart).first / radius, std::cos(angle), 1e-15);
    ASSERT_NEAR(normal(7, pair, kBeforeStart).second / radius, std::sin(angle), 1e-15);
    ASSERT_NEAR(cauchy(7, pair, kBeforeStart).first / std::tan(kPi * (unit(block.first) - 0.5L)), 1, 5e-15);
  }
}

TEST(Layout, TheExtremeBitsGiveFiniteNumbers) {
  EXPECT_EQ(detail::open_unit(0), 0x1p-53);
  EXPECT_EQ(detail::open_unit(~0UL), 1 - 0x1p-53);
  EXPECT_DOUBLE_EQ(detail::cauchy_of(0), -0x1p53 / std::numbers::pi);
  EXPECT_DOUBLE_EQ(detail::cauchy_of(~0UL), 0x1p53 / std::numbers::pi);
}

// A Kolmogorov-Smirnov test at the significance level 0.001. It also requires the rank correlations, within a block and
// between steps, to be within four standard deviations of 0.
template <class Draw, class Distribution>
void expect_distribution(Draw draw, Distribution cumulative) {
  std::vector<double> ranks;
  double within_block = 0;
  double between_steps = 0;
  for (u64 pair = 0; pair < kPairs; ++pair) {
    const double first = ranks.emplace_back(cumulative(draw(pair, 5).first));
    const double second = ranks.emplace_back(cumulative(draw(pair, 5).second));
    within_block += 12 * (first - 0.5) * (second - 0.5);
    between_steps += 12 * (first - 0.5) * (cumulative(draw(pair, 5 + (1UL << 32)).first) - 0.5);
  }
  EXPECT_LT(std::abs(within_block), 4 * std::sqrt(kPairs));
  EXPECT_LT(std::abs(between_steps), 4 * std::sqrt(kPairs));
  std::ranges::sort(ranks);
  double distance = 0;
  for (u64 k = 0; k < ranks.size(); ++k) distance = std::max(distance, std::abs(ranks[k] - double(k) / (2 * kPairs)));
  EXPECT_LT(distance * std::sqrt(2 * kPairs), 1.95);
}

TEST(Distribution, Uniform) {
  expect_distribution([](u64 pair, u64 t) { return uniform(1, pair, t); }, [](double x) { return x; });
}
TEST(Distribution, Normal) {
  expect_distribution([](u64 pair, u64 t) { return normal(2, pair, t); },
                      [](double x) { return 0.5 * std::erfc(-x / std::numbers::sqrt2); });
}
TEST(Distribution, Cauchy) {
  expect_distribution([](u64 pair, u64 t) { return cauchy(3, pair, t); },
                      [](double x) { return 0.5 + std::atan(x) / std::numbers::pi; });
}

// Users' results depend on these bits, so a change that fails here needs a new major version.
TEST(FrozenBits, AreThoseOfTheFirstRelease) {
  const auto fingerprint = [](auto function) {
    std::vector<double> values;
    for (u64 k = 0; k < 4096; ++k) values.push_back(function(k, std::ldexp(uniform(0, k, 0).first - 0.5, int(k % 12))));
    return hash(std::as_bytes(std::span(values)));
  };
  EXPECT_EQ(fingerprint([](u64, double x) { return x; }), 0x111c6207e1ec5affUL);
  EXPECT_EQ(fingerprint([](u64 k, double) { return normal(1, k, 2).first + normal(1, k, 2).second; }),
            0x99c6bc194fdd1b96UL);
  EXPECT_EQ(fingerprint([](u64 k, double) { return cauchy(1, k, 2).first; }), 0xef28fa4574bc7183UL);
  EXPECT_EQ(fingerprint([](u64, double x) { return math::exp(x); }), 0x4e16d993fe9df391UL);
  EXPECT_EQ(fingerprint([](u64, double x) { return math::log(std::abs(x)); }), 0xd9631c74cfaee929UL);
  EXPECT_EQ(fingerprint([](u64, double x) { return math::tanh(x); }), 0xff2f249a22c4c0aaUL);
  EXPECT_EQ(fingerprint([](u64, double x) { return math::pow(std::abs(x), x / 16); }), 0xf82ec5a873e6e397UL);
  EXPECT_EQ(fingerprint([](u64, double x) { return math::sin_cos(x).sin + math::sin_cos(x * 1e10).cos; }),
            0xde4cd42d87686ab9UL);
  EXPECT_EQ(fingerprint([](u64, double x) { return math::tan(x); }), 0x8af1882a68b91498UL);
  EXPECT_EQ(fingerprint([](u64 k, double x) { return math::atan2(x, double(k % 7) - 3); }), 0x198308a45ad67d16UL);
  EXPECT_EQ(fingerprint([](u64, double x) { return math::asin(math::tanh(x)) * math::acos(math::tanh(x)); }),
            0xc0845fc8075be213UL);
  EXPECT_EQ(fingerprint([](u64, double x) { return math::sinh(x / 2) / math::cosh(x / 3); }), 0x212b5d58a10506b2UL);
  EXPECT_EQ(fingerprint([](u64, double x) { return math::asinh(x) * math::atanh(math::sin_cos(x).sin); }),
            0x0ef17367a7125084UL);
  EXPECT_EQ(fingerprint([](u64, double x) { return math::log1p(std::abs(x)) * math::expm1(x / 2); }),
            0xeeab06c1b42165deUL);
  EXPECT_EQ(fingerprint([](u64, double x) { return math::erf(x) * math::erfinv(math::tanh(x)); }),
            0x530f97ec29bc5880UL);
  EXPECT_EQ(fingerprint([](u64 k, double x) { return math::hypot(x, double(k % 7)); }), 0x2f0195e9d5ca547eUL);
}

}  // namespace
}  // namespace gcmap::random
