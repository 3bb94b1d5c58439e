// Tests of the partition, with sizes on both sides of the tile size, and of the formatting of numbers in the log.
#include "comm/partition.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <deque>
#include <map>
#include <numeric>
#include <random>

#include "base/log.hpp"
#include "kernels/shared/reduction.hpp"

namespace gcmap {
namespace {

std::vector<comm::Partition> some_partitions() {
  std::vector<comm::Partition> partitions;
  for (const u64 maps : {1UL, 511UL, 512UL, 513UL, 1UL << 20, 1'000'000'007UL, (1UL << 40) + 1}) {
    for (const int ranks : {1, 2, 3, 7, 1024}) partitions.emplace_back(maps, ranks);
  }
  std::mt19937_64 random(1);
  for (int k = 0; k < 300; ++k) {
    const u64 limit = 2UL << random() % 40;
    const u64 maps = 1 + random() % limit;
    partitions.emplace_back(maps, 1 + random() % 200);
  }
  return partitions;
}

std::string name_of(const comm::Partition& partition) {
  return fmt::format("{} maps on {} ranks", partition.maps(), partition.ranks());
}

TEST(Partition, EveryMapLiesOnOneRankInAWholeSubtree) {
  for (const comm::Partition& partition : some_partitions()) {
    SCOPED_TRACE(name_of(partition));
    ASSERT_TRUE(std::has_single_bit(partition.tiles_per_subtree()));
    const u64 subtree_maps = partition.tiles_per_subtree() * kTile;
    u64 maps = 0;
    u64 subtrees = 0;
    for (int rank = 0; rank < partition.ranks(); ++rank) {
      const Range own = partition.maps_of(rank);
      ASSERT_EQ(own.begin, maps);
      ASSERT_EQ(partition.subtrees_of(rank), (Range{subtrees, subtrees + divide_up(own.size(), subtree_maps)}));
      ASSERT_TRUE(own.empty() || own.begin == subtrees * subtree_maps);
      maps = own.end;
      subtrees = partition.subtrees_of(rank).end;
    }
    EXPECT_EQ(maps, partition.maps());
    EXPECT_EQ(subtrees, partition.subtrees());
  }
}

TEST(Partition, TheLoadIsEvenAndTheSubtreesAreFew) {
  for (const comm::Partition& partition : some_partitions()) {
    SCOPED_TRACE(name_of(partition));
    const u64 fair = divide_up(divide_up(partition.maps(), kTile), partition.ranks());
    for (int rank = 0; rank < partition.ranks(); ++rank) {
      ASSERT_LE(partition.maps_of(rank).size(), (fair + fair / 32) * kTile);
    }
    EXPECT_LE(partition.subtrees(), 64UL * partition.ranks());
  }
}

// Simulates the halo exchange of all ranks, with each map's index as its value, and checks the ghost cells.
void expect_correct_ghost_cells(const comm::Partition& partition, u64 halo_width) {
  std::map<std::pair<int, int>, std::deque<Range>> in_flight;
  for (int rank = 0; rank < partition.ranks(); ++rank) {
    const Range own = partition.maps_of(rank);
    for (const comm::Transfer& out : partition.halo_of(rank, int(halo_width)).sends) {
      const Range sent{own.begin + out.offset - halo_width, own.begin + out.offset - halo_width + out.count};
      ASSERT_EQ(intersection(sent, own), sent);
      in_flight[{rank, out.peer}].push_back(sent);
    }
  }
  for (int rank = 0; rank < partition.ranks(); ++rank) {
    const Range own = partition.maps_of(rank);
    std::map<u64, u64> ghosts;
    for (const comm::Transfer& in : partition.halo_of(rank, int(halo_width)).receives) {
      auto& queue = in_flight[{in.peer, rank}];
      ASSERT_TRUE(!queue.empty() && queue.front().size() == in.count);
      for (u64 k = 0; k < in.count; ++k) ghosts[in.offset + k] = queue.front().begin + k;
      queue.pop_front();
    }
    std::map<u64, u64> expected;
    for (u64 k = 0; k < halo_width && !own.empty(); ++k) {
      expected[halo_width - 1 - k] = (own.begin + halo_width * partition.maps() - 1 - k) % partition.maps();
      expected[halo_width + own.size() + k] = (own.end + k) % partition.maps();
    }
    ASSERT_EQ(ghosts, expected) << "rank " << rank;
  }
  for (const auto& [route, queue] : in_flight) EXPECT_TRUE(queue.empty());
}

TEST(Partition, HalosCloseTheRing) {
  for (const u64 maps : {1, 2, 31, 512, 513, 530, 1025, 4096, 100'003}) {
    for (const int ranks : {1, 2, 3, 8}) {
      for (const u64 halo_width : {0, 1, 5, 32}) {
        const comm::Partition partition(maps, ranks);
        SCOPED_TRACE(fmt::format("{}, reach {}", name_of(partition), halo_width));
        expect_correct_ghost_cells(partition, halo_width);
      }
    }
  }
}

TEST(Log, NumbersTakeTheUnitThatSuitsThem) {
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(8'000'000'000), "7.45 GiB");
  EXPECT_EQ(format_count(1'000'050), "1,000,050");
  EXPECT_EQ(counted(1, "rank") + ", " + counted(1024, "rank"), "1 rank, 1,024 ranks");
  EXPECT_EQ(format_rate(999.7e6), "1.00 G");
  EXPECT_EQ(format_duration(2.114e-6), "2.11 µs");
  EXPECT_EQ(format_duration(59.97), "1 min 00 s");
  EXPECT_EQ(format_duration(3599.8), "1 h 00 min");
  EXPECT_EQ(format_duration(76 * 3600), "3 d 4 h");
}

}  // namespace
}  // namespace gcmap
