// Runs the GPU's side of the reduction tree as one of very many ranks. The other ranks' sections are random numbers,
// and the roots must have the bits that the host gets from the same message.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "comm/sections.hpp"
#include "gpu/compiler.hpp"
#include "gpu/cost_model.hpp"
#include "gpu/gpu_device.hpp"
#include "gpu/gpu_engine.hpp"
#include "gpu/node_sums.hpp"
#include "tests/read_study.hpp"

namespace gcmap {
namespace {

class SimulatedRanks final : public gpu::DeviceExchange {
 public:
  void merge_sections(const double* own, double* all, u64 count, const gpu::cuda::Stream& stream) override {
    message.resize(count);
    stream.copy(message.data(), own, count * sizeof(double));
    own_entries = count - std::ranges::count(message, 0.0);
    for (double& entry : message)
      entry = entry != 0 ? entry : std::ldexp(double(i64(random_())), int(random_() % 30) - 70);
    stream.copy(all, message.data(), count * sizeof(double));
  }

  // The root of one sum of the last message. Its slots begin at `first`, and are `pitch` apart.
  [[nodiscard]] double root(const comm::Sections& sections, u64 first, u64 pitch, Combine kind) const {
    std::vector<double> slots(sections.slots());
    for (u64 slot = 0; slot < slots.size(); ++slot) slots[slot] = message.at(first + slot * pitch);
    sections.reduce(slots, {&kind, 1});
    return slots.front();
  }

  [[nodiscard]] const comm::World& world() const override { throw std::logic_error("there is no MPI"); }
  void fill_ghosts(const comm::Halo&, const std::vector<double*>&, const gpu::cuda::Stream&) override {}
  void send_and_receive(const comm::Halo&, double*, const gpu::cuda::Stream&) override {}
  [[nodiscard]] bool can_be_captured() const override { return false; }
  void guard(const std::function<void()>& work) override { work(); }

  std::vector<double> message;
  u64 own_entries = 0;

 private:
  std::mt19937_64 random_{1};
};

class ManyRanks : public testing::Test {
 protected:
  void SetUp() override {
    if (!gpu::why_no_gpu().empty()) GTEST_SKIP() << gpu::why_no_gpu();
  }

  // Calls check(program, batch, sections) for the middle rank of several divisions of two systems.
  void for_each_division(const std::string& text, const auto& check) {
    const Study study =
        parse("initial.x = 'uniform(1, 2)'\nupdate.x = 'x'\nrun = {N = 99, steps = 4, replicas = 2}\n" + text,
              "tree.toml", {});
    const Model model = build(study);
    engine::Hardware hardware = gpu::h100();
    cudaDeviceProp properties{};
    gpu::cuda::check(cudaGetDeviceProperties(&properties, 0));
    hardware.architecture = 10 * properties.major + properties.minor;
    const gpu::KernelShape shape = gpu::best_shape(model, hardware, {99, 2, 2}).shape;
    const gpu::KernelSource source = gpu::kernel_source(model, shape);
    const gpu::cuda::Library library(gpu::cached_cubin(source, hardware.architecture));
    const gpu::Program program{model, hardware, shape, library, source.step_state_bytes, &ranks_};
    for (const int ranks : {3, 7, 24, 100, 256, 1024, 1100, 5000, 16384}) {
      for (const u64 maps_each : {512, 1500, 22'000, 200'003}) {
        SCOPED_TRACE(fmt::format("{} maps on each of {} ranks", maps_each, ranks));
        engine::Batch batch = engine::make_batch(study, model, std::vector<u64>{0, 1}, {.split = true});
        batch.partition = {maps_each * ranks, ranks};
        batch.rank = ranks / 2;
        check(program, batch, comm::Sections(batch.partition, batch.rank));
      }
    }
  }

  // The model's fields must be its reductions.
  void expect_the_hosts_roots(const std::string& fields) {
    for_each_division(fields,
                      [&](const gpu::Program& program, const engine::Batch& batch, const comm::Sections& sections) {
                        const std::vector<u32>& reductions = program.model.passes[kUpdatePass].reductions;
                        const std::unique_ptr<Engine> engine = gpu::make_gpu_engine(program, batch);
                        const std::span<const double> series = engine->start().series;
                        const u64 sums = batch.members * reductions.size();
                        EXPECT_EQ(ranks_.own_entries, sums * sections.own().size());
                        std::vector<double> expected;
                        for (u64 sum = 0; sum < sums; ++sum) {
                          const Combine kind = program.model.reductions[reductions[sum % reductions.size()]].kind;
                          expected.push_back(ranks_.root(sections, sum * sections.slots(), 1, kind));
                        }
                        EXPECT_TRUE(std::ranges::is_permutation(series, expected));
                      });
  }

  SimulatedRanks ranks_;
};

TEST_F(ManyRanks, OneSum) { expect_the_hosts_roots("fields.A = 'sum(x)'"); }

TEST_F(ManyRanks, SumsAndExtremes) {
  expect_the_hosts_roots("fields = {A = 'sum(x)', B = 'min(x)', C = 'max(x)', D = 'sum(2*x)', E = 'min(3*x)'}");
}

TEST_F(ManyRanks, RowsOfSums) {
  constexpr u64 kSets = 2;
  constexpr u32 kElements = 35;
  for_each_division("lyapunov = {count = 1, interval = 2}",
                    [&](const gpu::Program& program, const engine::Batch& batch, const comm::Sections& sections) {
                      const gpu::cuda::Stream stream;
                      const gpu::NodeSums sums(program, batch, kSets, kElements, 1, stream);
                      const std::vector ones(kSets * sums.tiles().count * kElements, 1.0);
                      stream.copy(sums.tiles().values, ones.data(), ones.size() * sizeof(double));
                      std::vector<double> roots(kSets * kElements);
                      stream.copy(roots.data(), sums.enqueue(kSets).values, roots.size() * sizeof(double));
                      for (u64 k = 0; k < roots.size(); ++k) {
                        const u64 first = k / kElements * sections.slots() * kElements + k % kElements;
                        for (const auto& [tiles, slot] : sections.own())
                          EXPECT_EQ(ranks_.message[first + slot * kElements], tiles.size());
                        EXPECT_EQ(roots[k], ranks_.root(sections, first, kElements, Combine::sum));
                      }
                    });
}

}  // namespace
}  // namespace gcmap
