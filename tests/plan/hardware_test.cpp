// What the plan assumes of GPUs and of the network between them.
#include <gtest/gtest.h>

#include "gpu/cost_model.hpp"
#include "gpu/gpu_sharing.hpp"
#include "plan/cost.hpp"
#include "tests/read_study.hpp"

namespace gcmap {
namespace {

TEST(Sharing, DistinguishesSlicesOfOneCardFromSeparateCards) {
  const auto among = [](const gpu::GpuAddress& other) {
    return gpu::sharing_among(std::vector<gpu::GpuAddress>{{"node1", "0:1b:0", "a"}, other});
  };
  EXPECT_EQ(among({"node1", "0:43:0", "b"}), gpu::Sharing::none);
  EXPECT_EQ(among({"node2", "0:1b:0", "b"}), gpu::Sharing::none);
  EXPECT_EQ(among({"node1", "0:1b:0", "b"}), gpu::Sharing::card);
  EXPECT_EQ(among({"node1", "0:1b:0", "a"}), gpu::Sharing::gpu);
}

TEST(Cost, TakesTheTimeOfAnAllreduceFromTheModelOfNccl) {
  const Model model = build(parse("model = 'logistic'\nrun = { N = 1, steps = 1 }", "study.toml", {}));
  const auto microseconds = [&](int ranks) {
    return 1e6 * plan::seconds_per_step(model, gpu::h100(), {1 << 20, 1, ranks});
  };
  for (const auto& [ranks, latency] : {std::pair{8, 15}, {16, 25}, {64, 45}, {1024, 87}}) {
    EXPECT_NEAR(microseconds(ranks) - microseconds(1), latency, 0.5) << ranks << " GPUs";
  }
}

TEST(Cost, OfAModelWithoutArithmeticIsAtMostThatOfOneWithSome) {
  const auto seconds = [](const std::string& update, u64 maps) {
    const Model model =
        build(parse("initial.x = '1'\nrun = { N = 1, steps = 1 }\nupdate.x = '" + update + "'", "study.toml", {}));
    return plan::seconds_per_step(model, gpu::h100(), {maps, 1, 0});
  };
  for (const u64 maps : {4, 1 << 20, 1 << 30}) {
    for (const char* update : {"x", "-x", "1", "t"}) {
      EXPECT_GT(seconds(update, maps), 0) << update;
      EXPECT_LE(seconds(update, maps), seconds("sin(x)", maps)) << update;
    }
  }
}

}  // namespace
}  // namespace gcmap
