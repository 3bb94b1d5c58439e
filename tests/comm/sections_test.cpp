// Simulates the exchange of sections among many ranks, and compares the bits with those of the whole tree.
#include "comm/sections.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

namespace gcmap {
namespace {

// The reduction tree from the top down, independently of the engines.
double root_of(std::span<const double> leaves, Combine kind) {
  if (leaves.size() == 1) return leaves[0];
  const u64 left = std::bit_ceil(leaves.size()) / 2;
  const double a = root_of(leaves.first(left), kind);
  const double b = root_of(leaves.subspan(left), kind);
  return kind == Combine::sum ? a + b : kind == Combine::min ? std::min(a, b) : std::max(a, b);
}

constexpr std::array kKinds{Combine::sum, Combine::min, Combine::max};

// Values of such different sizes that almost any other order of the additions gives another sum.
std::vector<double> random_leaves(u64 count) {
  std::mt19937_64 random(count);
  std::vector<double> leaves(count);
  for (double& leaf : leaves) leaf = std::ldexp(double(i64(random())), int(random() % 30));
  return leaves;
}

// A leaf here stands for a whole subtree, so that N can be of any size.
void expect_the_bits_of_the_tree(const comm::Partition& partition) {
  SCOPED_TRACE(fmt::format("{} maps on {} ranks", partition.maps(), partition.ranks()));
  const std::vector<double> leaves = random_leaves(partition.subtrees());
  const u64 unit = partition.tiles_per_subtree();
  const comm::Sections of_first_rank(partition, 0);
  std::vector<double> message(of_first_rank.slots() * kKinds.size());
  std::vector<int> writers(of_first_rank.slots());
  for (int rank = 0; rank < partition.ranks(); ++rank) {
    const comm::Sections sections(partition, rank);
    ASSERT_EQ(sections.first_slots(), of_first_rank.first_slots());
    ASSERT_LE(sections.own().size(), comm::kMaxSectionsPerRank);
    u64 end = 0;
    for (const auto& [tiles, slot] : sections.own()) {
      ASSERT_EQ(tiles.begin, std::exchange(end, tiles.end));
      const u64 first = partition.subtrees_of(rank).begin + tiles.begin / unit;
      ASSERT_EQ(first * unit % std::bit_ceil(tiles.size()), 0U) << "a section is not a node of the tree";
      ++writers.at(slot);
      for (u64 k = 0; k < kKinds.size(); ++k) {
        message[slot * kKinds.size() + k] =
            root_of(std::span(leaves).subspan(first, divide_up(tiles.size(), unit)), kKinds.at(k));
      }
    }
    ASSERT_EQ(end, divide_up(partition.maps_of(rank).size(), kTile));
  }
  ASSERT_EQ(writers, std::vector(writers.size(), 1));
  ASSERT_LE(of_first_rank.top_nodes(), 2U * partition.ranks());
  of_first_rank.reduce(message, kKinds);
  ASSERT_EQ(message, (std::vector{root_of(leaves, kKinds[0]), root_of(leaves, kKinds[1]), root_of(leaves, kKinds[2])}));
}

TEST(Sections, FewRanksGetTheBitsOfTheTreeForEveryNumberOfTiles) {
  for (const int ranks : {1, 2, 3, 4, 5, 7, 12}) {
    for (u64 tiles = 1; tiles <= 70UL * ranks; ++tiles) expect_the_bits_of_the_tree({tiles * kTile - tiles % 3, ranks});
  }
}

TEST(Sections, ManyRanksGetTheBitsOfTheTree) {
  std::mt19937_64 random(1);
  for (int k = 0; k < 60; ++k) {
    const u64 limit = 1024UL << random() % 32;
    const u64 maps = 1 + random() % limit;
    expect_the_bits_of_the_tree({maps, int(1 + random() % 130)});
  }
  expect_the_bits_of_the_tree({1'000'000'007, 1024});
  expect_the_bits_of_the_tree({1'000'000'000'000, 1100});
  expect_the_bits_of_the_tree({100'000, 4096});
}

TEST(Sections, PowersOfTwoTakeOneForEachRank) {
  for (int ranks = 1; ranks <= 16384; ranks *= 2) {
    for (const u64 maps : {1UL << 24, 1UL << 40}) EXPECT_EQ(comm::Sections({maps, ranks}, 0).slots(), u64(ranks));
  }
}

}  // namespace
}  // namespace gcmap
