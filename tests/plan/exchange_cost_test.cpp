// The estimate of the communication in a step: how many exchanges there are, and how long their messages are.
#include "plan/exchange_cost.hpp"

#include <gtest/gtest.h>

#include "comm/sections.hpp"
#include "tests/read_study.hpp"

namespace gcmap {
namespace {

plan::ExchangeCost cost_of(const std::vector<std::string>& overrides, bool is_gpu, engine::Workload load) {
  const Model model = build(parse("model = 'logistic'\nrun = {N = 1000, steps = 1000}\n", "study.toml", overrides));
  return plan::exchange_cost(model, is_gpu, load);
}

TEST(ExchangeCost, CountsTheExchangesOfAStep) {
  const auto exchanges = [](const std::vector<std::string>& overrides, bool is_gpu) {
    return cost_of(overrides, is_gpu, {1UL << 20, 1, 16}).exchanges;
  };
  EXPECT_EQ(exchanges({}, true), 1);
  EXPECT_EQ(exchanges({"update.x=0.9*f + 0.05*shift(f, 1) + 0.05*A"}, true), 2);
  EXPECT_EQ(exchanges({"observe.spread=std(x)"}, true), 1);
  EXPECT_EQ(exchanges({"observe.spread=std(x)"}, false), 1);
  EXPECT_EQ(exchanges({"observe.spread=mean(abs(x - std(x)))"}, true), 1);
  EXPECT_EQ(exchanges({"observe.spread=mean(abs(x - std(x)))"}, false), 2);
  EXPECT_EQ(exchanges({"run.lookahead=4", "observe.spread=std(x)"}, false), 1);
  EXPECT_EQ(exchanges({"run.lookahead=4"}, false), 0.25);
  EXPECT_EQ(exchanges({"run.lookahead=4", "observe.spread=std(x)"}, true), 0.25);
  EXPECT_EQ(exchanges({"run.lookahead=4", "lyapunov.count=1"}, true), 1);
  EXPECT_EQ(exchanges({"lyapunov.count=3", "lyapunov.every=2"}, true), 1.5);
  EXPECT_EQ(cost_of({}, true, {1UL << 20, 1, 0}).exchanges, 0);
}

// On 128 nodes NCCL's model has 85.2 µs for the hops, and 5.1 GB/s for the bytes.
TEST(ExchangeCost, GrowsWithTheTrueLengthOfTheMessage) {
  for (const u64 maps : {1UL << 30, 3UL << 30, 1'000'000'007UL, 10'000'000'000UL, 777'777'777'777UL}) {
    const comm::Partition partition(maps, 1024);
    const double seconds = cost_of({}, true, {partition.maps_of(0).size(), 1, 1024}).network_seconds;
    const double bytes = 8.0 * double(comm::Sections(partition, 0).slots());
    EXPECT_NEAR((seconds - 85.2e-6) * 5.1e9, bytes, 0.3 * bytes) << maps;
  }
}

}  // namespace
}  // namespace gcmap
