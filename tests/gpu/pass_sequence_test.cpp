// The launches of the streaming update pass, followed by a model of one block that keeps only times. It needs no GPU.
#include "gpu/pass_sequence.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "gpu/cost_model.hpp"
#include "tests/read_study.hpp"

namespace gcmap {
namespace {

constexpr i64 kTransient = 21;
constexpr i64 kLast = 150;

std::vector<i64> times_from(i64 first, i64 every = 1) {
  std::vector<i64> times;
  for (i64 t = first; t <= kLast; t += every) times.push_back(t);
  return times;
}

// Notes at which times each thing is done, and checks that the maps of those times can still be computed.
struct Block {
  gpu::KernelShape shape;
  int node = 0;
  i64 stored = 0;
  std::vector<i64> passes[3], recorded, counted, counted_later;

  [[nodiscard]] i64 last_store_time(i64 t) const {
    const i64 period = i64(shape.replay) * shape.steps_per_pass;
    return t - (t + 2 * period + i64(node) * shape.steps_per_pass) % period;
  }

  void run(const gpu::PlannedPass& pass, i64 t) {
    const PassSteps& steps = pass.steps;
    EXPECT_EQ(std::max(last_store_time(t - steps.stored_age), t - steps.stale_steps), stored);
    EXPECT_LT(t - stored, shape.phases());
    i64 step = t + 1 - std::reduce(std::begin(steps.count), std::end(steps.count));
    EXPECT_LE(stored, step);
    for (int p = 2; p >= 0; --p) {
      EXPECT_LE(steps.count[p], shape.steps_per_pass);
      for (int k = 0; k < steps.count[p]; ++k) passes[p].push_back(step++);
    }
    stored = std::max(stored, last_store_time(t - steps.storable_age));

    for (int k = 0; k < steps.recorded; ++k) recorded.push_back(t - steps.oldest_age() + k);
    for (int age = shape.steps_per_pass; age-- > 0;)
      if ((steps.counted_ages >> age & 1) != 0) counted.push_back(t - age);
    if (!pass.counts_later) return;
    counted_later.push_back(t);
    EXPECT_EQ(recorded.back(), t);
  }
};

TEST(PassSequence, RunsEachPassOfEachStepOnceAndInOrder) {
  const Model model = build(
      parse("model = 'logistic'\nrun = { N = 1000, transient = 21, steps = 130 }\ndefine.offset = 'x - A'\n"
            "histogram = { x = { from = -1, to = 1, bins = 4 }, offset = { from = -1, to = 1, bins = 4, every = 11 } }",
            "study.toml", {}));
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    Block block{{.replay = 1 + trial % 4, .steps_per_pass = 1 + trial / 4 % 5, .deferred_passes = trial / 20 % 3},
                trial};
    gpu::PassSequence sequence(model, block.shape, kTransient, {});
    block.run(sequence.start(), 0);
    for (u64 end = 0; sequence.time() < kLast; end = std::min<u64>(kLast, end + 1 + random() % 40)) {
      while (!sequence.has_finished(end)) {
        const gpu::PlannedPass pass = sequence.next(end);
        block.run(pass, i64(sequence.time()));
      }
      EXPECT_EQ(block.recorded.back(), i64(end));
      if (random() % 3 == 0) sequence.restart(block.stored = i64(end));
    }
    EXPECT_EQ(block.passes[0], times_from(0));
    for (const int p : {1, 2})
      EXPECT_EQ(block.passes[p], times_from(p <= block.shape.deferred_passes ? kTransient : kLast + 1));
    EXPECT_EQ(block.recorded, times_from(0));
    EXPECT_EQ(block.counted, times_from(kTransient));
    EXPECT_EQ(block.counted_later, times_from(kTransient, 11));
  }
}

TEST(PassSequence, IsTheSameOnRanksWithDifferentShares) {
  const Model model =
      build(parse("model = 'logistic'\nrun = { N = 1e6, steps = 9, lookahead = 4 }\nobserve.spread = "
                  "'std(x)'\naverage.w = 'sin(x)'",
                  "study.toml", {}));
  for (const u64 maps : {0, 700, 220'160, 100'000'000}) {
    for (const gpu::Estimate& each :
         gpu::possible_shapes(gpu::KernelProfile(model), model, gpu::h100(), {maps, 1, 2})) {
      EXPECT_EQ(each.shape.steps_per_pass, 4);
      EXPECT_EQ(each.shape.deferred_passes, 1);
    }
  }
}

}  // namespace
}  // namespace gcmap
