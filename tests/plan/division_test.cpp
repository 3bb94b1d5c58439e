// The order of systems, their parts, their division among ranks, and the boxes that hold them in a file.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "base/error.hpp"
#include "gpu/cost_model.hpp"
#include "io/box.hpp"
#include "plan/work_division.hpp"
#include "tests/read_study.hpp"

namespace gcmap {
namespace {

Study logistic(const std::vector<std::string>& overrides) {
  return parse("model = 'logistic'\nrun.steps = 1000\nseries.last = 0\n", "study.toml", overrides);
}

plan::WorkDivision on_gpus(const Study& study, int ranks, bool always_split = false) {
  return plan::divide_work(study, build(study), plan::unstarted(plan::share_of(study, 0, 1)),
                           {gpu::h100(), ranks, always_split});
}

std::vector<plan::RangeProgress> all_of(const plan::WorkDivision& division, const Study& study) {
  std::vector<plan::RangeProgress> progress_table;
  for (const plan::WorkItem& item : division.split)
    std::ranges::copy(item.progress_table(), std::back_inserter(progress_table));
  for (const std::vector<plan::WorkItem>& items : division.whole) {
    for (const plan::WorkItem& item : items)
      std::ranges::copy(item.progress_table(), std::back_inserter(progress_table));
  }
  return plan::coalesce(progress_table, plan::SystemOrder(study));
}

double maps_in(std::span<const Range> share, const plan::SystemOrder& order) {
  double maps = 0;
  for (const Range positions : share) maps += double(positions.size() * order.maps_at(positions.begin));
  return maps;
}

// The row-major indices of the values in a box.
std::vector<u64> indices_of(const io::Box& box, std::span<const u64> shape) {
  std::vector<u64> indices{0};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<u64> longer;
    for (const u64 index : indices) {
      for (u64 k = box[axis].begin; k < box[axis].end; ++k) longer.push_back(index * shape[axis] + k);
    }
    indices = longer;
  }
  return indices;
}

TEST(SystemOrder, PutsEverySystemOnceInTheGroupOfItsN) {
  const Study study = logistic({"sweep.a=[1, 1.5]", "sweep.N=[30, 10, 20]", "sweep.eps=[0, 0.1]", "run.replicas=2"});
  const plan::SystemOrder order(study);
  std::vector<int> seen(24);
  for (u64 position = 0; position < seen.size(); ++position) {
    ++seen.at(order.system_at(position, 0));
    EXPECT_EQ(study::point_of(study, order.system_at(position, 0)).maps, (std::array{30, 10, 20}[position / 8]));
  }
  EXPECT_EQ(seen, std::vector<int>(24, 1));
}

TEST(Distribute, EqualsGivingEachItemToTheLeastLoadedBin) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<double> loads(1 + random() % 7);
    for (double& load : loads) load = double(random() % 100);
    const u64 count = random() % 60;
    const auto cost = double(1 + random() % 20);
    std::vector<double> expected = loads;
    for (u64 k = 0; k < count; ++k) *std::ranges::min_element(expected) += cost;
    const std::vector<u64> counts = plan::distribute(loads, count, cost);
    EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), u64{0}), count);
    EXPECT_EQ(loads, expected);
  }
}

TEST(Parts, CoverTheSweepOnceWithNoneEmpty) {
  const Study study = logistic({"sweep.N=[1e9, 100, 1e4]", "run.replicas=5"});
  for (u64 parts = 1; parts <= 15; ++parts) {
    std::vector<plan::RangeProgress> all;
    for (u64 part = 0; part < parts; ++part) {
      const std::vector<Range> share = plan::share_of(study, part, parts);
      EXPECT_GT(total_size(share), 0);
      std::ranges::copy(plan::unstarted(share), std::back_inserter(all));
    }
    EXPECT_EQ(plan::coalesce(all, plan::SystemOrder(study)),
              (std::vector<plan::RangeProgress>{{{0, 5}}, {{5, 10}}, {{10, 15}}}));
  }
  EXPECT_THROW(plan::share_of(study, 0, 16), InputError);
}

// This fixes the assignment of systems to parts, because parts that were run with different releases must still merge.
TEST(Parts, AreFilledByGivingEachSystemToThePartWithTheFewestMaps) {
  for (const auto& [replicas, parts] : {std::pair{1UL, 7UL}, {3, 7}, {7, 7}, {20, 3}, {5, 64}}) {
    const Study study = logistic({"sweep.N={from=3, to=900, count=40}", "run.replicas=" + std::to_string(replicas)});
    const plan::SystemOrder order(study);
    std::vector<u64> loads(parts);
    std::vector<std::vector<Range>> shares(parts);
    for (u64 group = order.groups(); group-- > 0;) {
      std::vector<u64> counts(parts);
      u64 position = order.group(group).begin;
      for (u64 k = 0; k < replicas; ++k) {
        const auto lowest = std::ranges::min_element(loads);
        *lowest += order.maps_at(position) + 32;
        ++counts[lowest - loads.begin()];
      }
      for (u64 part = 0; part < parts; position += counts[part++]) {
        if (counts[part] > 0) shares[part].insert(shares[part].begin(), {position, position + counts[part]});
      }
    }
    for (u64 part = 0; part < parts; ++part) EXPECT_EQ(plan::share_of(study, part, parts), shares[part]);
  }
}

TEST(Parts, HaveEqualWork) {
  const Study study = logistic({"sweep.N=[1e4, 1e5, 1e6]", "run.replicas=31"});
  // The 31 largest systems are divided among 7 parts, so at least one part gets five of them.
  for (u64 part = 0; part < 7; ++part)
    EXPECT_LE(maps_in(plan::share_of(study, part, 7), plan::SystemOrder(study)), 5e6);
}

TEST(WorkDivision, SplitsASingleSystem) {
  const Study study = logistic({"run.N=3"});
  EXPECT_EQ(on_gpus(study, 4).split.size(), 1);
  EXPECT_TRUE(on_gpus(study, 1).split.empty());
  EXPECT_EQ(on_gpus(study, 1, true).split.size(), 1);
}

TEST(WorkDivision, KeepsSmallSystemsWholeInBoundedBatches) {
  const Study study = logistic({"run.N=200", "run.replicas=1e9"});
  const plan::WorkDivision division = on_gpus(study, 8);
  EXPECT_TRUE(division.split.empty());
  for (const std::vector<plan::WorkItem>& items : division.whole) {
    ASSERT_EQ(items.size(), 1);
    EXPECT_EQ(items[0].positions.size(), 125'000'000);
    EXPECT_GE(items[0].batch_size, 100'000);
    EXPECT_LE(items[0].batch_size, 1'000'000);
  }
}

TEST(WorkDivision, CountsAMatrixOfAllSystemsOnlyOnce) {
  const Study study = logistic({"run.N=2048", "run.replicas=500", "populations.count=2048", "matrices.W=row",
                                "fields.A=mean(f, by=population)", "update.x=couple(W, A)"});
  // A copy of the matrix for each system would limit a batch of 2 GiB to 64.
  EXPECT_GT(on_gpus(study, 1).whole.at(0).at(0).batch_size, 64);
}

TEST(WorkDivision, SplitsTheLargeSystemsThatOthersWouldWaitFor) {
  const Study study = logistic({"sweep.N=[100, 1e3, 1e4, 1e9]", "run.replicas=5"});
  const plan::WorkDivision division = on_gpus(study, 4);
  ASSERT_EQ(division.split.size(), 1);
  EXPECT_EQ(division.split[0].positions, plan::PositionList({15, 16}));
  EXPECT_EQ(all_of(division, study), plan::unstarted(plan::share_of(study, 0, 1)));
  EXPECT_NEAR(division.seconds / on_gpus(study, 1).seconds, 0.25, 0.02);
}

TEST(WorkDivision, BalancesVeryManySizesWithoutCuttingEachAmongAllRanks) {
  const Study study = logistic({"sweep.N={from=1e4, to=1e6, count=5000}", "run.replicas=100"});
  const plan::WorkDivision division = on_gpus(study, 32);
  EXPECT_EQ(all_of(division, study), plan::unstarted(plan::share_of(study, 0, 1)));
  EXPECT_NEAR(32 * division.seconds / on_gpus(study, 1).seconds, 1, 0.02);
  for (const std::vector<plan::WorkItem>& items : division.whole) EXPECT_LT(items.size(), 300);
}

TEST(WorkDivision, KeepsEachSystemsTimeAndOmitsFinishedSystems) {
  const Study study = logistic({"run.N=200", "run.replicas=100"});
  const std::vector<plan::RangeProgress> progress_table{{{0, 20}, 0, false, true}, {{20, 50}, 700, true}, {{50, 100}}};
  const plan::WorkDivision division = plan::divide_work(study, build(study), progress_table, {gpu::h100(), 3});
  EXPECT_EQ(all_of(division, study), std::vector(progress_table.begin() + 1, progress_table.end()));
}

TEST(WorkDivision, SaysHowManyRanksWouldHoldASystem) {
  const Study study = logistic({"run.N=1e11", "run.replicas=64"});
  const int enough = int(8e11 / double(gpu::h100().memory)) + 1;
  try {
    on_gpus(study, enough - 1);
    ADD_FAILURE() << "accepted";
  } catch (const InputError& error) {
    EXPECT_NE(std::string(error.what()).find(std::to_string(enough) + " ranks with as much"), std::string::npos)
        << error.what();
  }
  EXPECT_EQ(on_gpus(study, enough).split.at(0).batch_size, 1);
}

TEST(Boxes, HoldARangeOrAnArrayInOrder) {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<u64> shape(random() % 5);
    for (u64& size : shape) size = 1 + random() % 4;
    std::vector<u64> all(io::volume(io::whole_box(shape)));
    std::iota(all.begin(), all.end(), 0);

    const auto [begin, end] = std::minmax({random() % (all.size() + 1), random() % (all.size() + 1)});
    const std::vector<io::Box> boxes = io::boxes_of({begin, end}, shape);
    std::vector<u64> held;
    for (const io::Box& box : boxes) std::ranges::copy(indices_of(box, shape), std::back_inserter(held));
    EXPECT_EQ(held, std::vector(all.begin() + i64(begin), all.begin() + i64(end)));
    EXPECT_LE(boxes.size(), std::max<size_t>(1, 2 * shape.size()));

    held.clear();
    const u64 most = 1 + random() % 20;
    const auto add = [&](const io::Box& piece) {
      EXPECT_LE(io::volume(piece), most);
      std::ranges::copy(indices_of(piece, shape), std::back_inserter(held));
    };
    io::for_each_piece(io::whole_box(shape), add, most);
    EXPECT_EQ(held, all);
  }
}

// The ranks know nothing of the lifetimes, which here grow over three decades along the sweep or have a period.
TEST(Division, BalancesUnknownLifetimes) {
  const Study study = parse(
      "model = 'logistic'\nrun = { N = 200, steps = 1e6, replicas = 1024 }\nseries.last = 0\n"
      "sweep.a = { from = 1.5, to = 2, count = 96 }\nstop.low = 'A < 0'",
      "study.toml", {});
  const u64 systems = study::system_count(study);
  const std::vector<plan::RangeProgress> unstarted{{{0, systems}}};
  for (const int ranks : {2, 3, 8, 64}) {
    const plan::WorkDivision division = plan::divide_work(study, build(study), unstarted, {gpu::h100(), ranks});
    EXPECT_EQ(all_of(division, study), unstarted);
    const auto expect_balanced = [&](double tolerance, const auto& lifetime_at) {
      std::vector<double> steps(ranks);
      for (int rank = 0; rank < ranks; ++rank) {
        for (const plan::WorkItem& item : division.whole[rank]) {
          for (u64 k = 0; k < item.positions.size(); ++k) steps[rank] += lifetime_at(item.positions[k]);
        }
      }
      EXPECT_LT(std::ranges::max(steps) * ranks / std::accumulate(steps.begin(), steps.end(), 0.0), tolerance) << ranks;
    };
    expect_balanced(1.05, [&](u64 position) { return std::pow(1000.0, double(position) / double(systems)); });
    expect_balanced(1.1, [&](u64 position) { return position / (systems / 128) % 2 == 0 ? 1 : 1000; });
  }
}

TEST(Division, KeepsResumedBatchesLargeIfSystemsStop) {
  constexpr u64 kEach = 10000;
  const Study study = logistic({"run.N=200", "run.replicas=640000", "stop.low=A < 0"});
  std::vector<plan::RangeProgress> stored;
  for (u64 rank = 0; rank < 64; ++rank) stored.push_back({{rank * kEach, (rank + 1) * kEach}, 100 + rank, true});
  for (const int ranks : {16, 64, 100}) {
    const plan::WorkDivision division = plan::divide_work(study, build(study), stored, {gpu::h100(), ranks});
    EXPECT_EQ(all_of(division, study), stored);
    for (const std::vector<plan::WorkItem>& items : division.whole) {
      u64 systems = 0;
      for (const plan::WorkItem& item : items) systems += item.positions.size();
      EXPECT_NEAR(double(systems * ranks) / (64 * kEach), 1, 0.125) << ranks;
      EXPECT_LE(items.size(), 12) << ranks;
    }
  }
}

}  // namespace
}  // namespace gcmap
