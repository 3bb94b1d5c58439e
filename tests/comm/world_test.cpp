// The collectives, on however many ranks this program is started with.
#include "comm/world.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "base/error.hpp"

namespace gcmap {
namespace {

struct WorldTest : testing::Test {
  comm::World world = comm::World::everyone();
  u64 rank = world.rank();
  u64 size = world.size();
};

TEST_F(WorldTest, OneNodeHoldsAllRanks) {
  EXPECT_EQ(world.local_rank(), world.rank());
  EXPECT_EQ(world.local_size(), world.size());
}

TEST_F(WorldTest, SumsAndMaxima) {
  std::vector<u64> sums{1, rank, rank == size - 1 ? std::bit_cast<u64>(-0.0) : 0};
  world.sum(sums);
  EXPECT_EQ(sums, (std::vector<u64>{size, size * (size - 1) / 2, std::bit_cast<u64>(-0.0)}));

  std::vector<u64> maxima{rank, rank == 0 ? ~0UL : 1};
  world.max(maxima);
  EXPECT_EQ(maxima, (std::vector<u64>{size - 1, ~0UL}));
}

TEST_F(WorldTest, BroadcastsFromAnyRank) {
  const std::string bytes("a\0b", 3);
  for (int root = 0; root < world.size(); ++root) {
    EXPECT_EQ(world.broadcast(root == world.rank() ? bytes : "something else", root), bytes);
  }
  EXPECT_EQ(world.broadcast(rank == 0 ? "" : "x"), "");
}

TEST_F(WorldTest, GathersTextsOfAnyLength) {
  const auto text_of = [](u64 r) { return std::string(r * 100'000, char('a' + r)); };
  const auto all = world.gather(text_of(rank));
  ASSERT_EQ(all.size(), size);
  for (u64 r = 0; r < size; ++r) EXPECT_EQ(all[r], text_of(r));
}

TEST_F(WorldTest, AllToAllWithUnevenSizes) {
  const auto message = [](u64 from, u64 to) {
    return std::vector<u64>((from + 2 * to + 1) % 3 * 5000, 10 * from + to);
  };
  std::vector<std::vector<u64>> outgoing(size);
  for (u64 r = 0; r < size; ++r) outgoing[r] = message(rank, r);
  const auto incoming = world.all_to_all(outgoing);
  for (u64 r = 0; r < size; ++r) EXPECT_EQ(incoming[r], message(r, rank));
}

TEST_F(WorldTest, GhostCellsHoldTheNeighboursOnTheRing) {
  for (const u64 maps : {1, 5, 513, 1025, 5000}) {
    for (const u64 halo_width : {1, 32}) {
      const comm::Partition partition(maps, world.size());
      const Range own = partition.maps_of(world.rank());
      std::vector<u32> padded(own.size() + 2 * halo_width, ~0U);
      std::iota(&padded[halo_width], &padded[halo_width + own.size()], own.begin);
      world.exchange_halo(partition.halo_of(world.rank(), int(halo_width)), std::as_writable_bytes(std::span(padded)),
                          sizeof(u32));
      for (u64 k = 0; k < padded.size() && !own.empty(); ++k) {
        EXPECT_EQ(padded[k], (own.begin + k + halo_width * maps - halo_width) % maps) << maps << " maps, place " << k;
      }
    }
  }
}

TEST_F(WorldTest, TwoThreadsCommunicateAtOnce) {
  const auto add_up = [&](const comm::World& own, u64 term) {
    for (int round = 0; round < 50; ++round) {
      u64 total = term;
      own.sum({&total, 1});
      EXPECT_EQ(total, term * size);
    }
  };
  const std::jthread other(add_up, world.duplicate(), 7);
  add_up(world, 1000);
}

template <class Error>
std::string agreed_message(const comm::World& world, const std::function<void()>& work) {
  try {
    world.collective_try(work);
  } catch (const Agreed<Error>& error) {
    return error.what();
  }
  return "no error";
}

TEST_F(WorldTest, AllThrowTheErrorOfTheLowestRank) {
  EXPECT_EQ(agreed_message<InputError>(world, [] {}), "no error");
  const auto all_fail = [&] { rank == 0 ? throw InputError("typo") : throw MachineError("disk"); };
  EXPECT_EQ(agreed_message<InputError>(world, all_fail), "typo");
  const auto last_fails = [&] {
    if (rank == size - 1) throw std::bad_alloc();
  };
  const std::string place = size > 1 ? "rank " + std::to_string(size - 1) + ": " : "";
  EXPECT_EQ(agreed_message<MachineError>(world, last_fails), place + "out of memory");
}

TEST_F(WorldTest, TransfersMoreThanIntMaxBytes) {
  if (std::getenv("GCMAP_LONG_TESTS") == nullptr) GTEST_SKIP() << "a long test: set GCMAP_LONG_TESTS=1";
  constexpr u64 kBytes = (1UL << 31) + 8;
  const auto make = [] { return std::string(kBytes - 1, 'a') + 'z'; };
  const auto is_whole = [](const std::string& text) {
    return text.size() == kBytes && text.find('z') == kBytes - 1 && text.find('\0') == std::string::npos;
  };
  EXPECT_TRUE(is_whole(world.broadcast(rank == 0 ? make() : "")));
  EXPECT_TRUE(is_whole(world.gather(rank == 0 ? make() : "")[0]));

  std::vector<std::vector<u64>> outgoing(size);
  if (rank == 0) outgoing.back().assign(kBytes / 8, 5);
  const auto incoming = world.all_to_all(outgoing);
  ASSERT_EQ(incoming[0].size(), rank == size - 1 ? kBytes / 8 : 0);
  for (u64 k = 0; k < incoming[0].size(); k += 4096) ASSERT_EQ(incoming[0][k], 5);
}

}  // namespace
}  // namespace gcmap

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const gcmap::comm::MpiSession session;
  return RUN_ALL_TESTS();
}
