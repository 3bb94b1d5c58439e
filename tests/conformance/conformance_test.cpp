// Runs every case on every engine and kernel, and compares all bits with the plain loop's.
//
// Tests are named BACKEND.CASE, such as gpu_resident.ring_N513. They are independent, so they can be sharded.
// With several ranks every batch is split over them all.
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "backends.hpp"
#include "cpu/cpu_device.hpp"
#include "drive.hpp"
#include "gpu/cost_model.hpp"
#include "plain_loop.hpp"
#include "plan/cost.hpp"

namespace gcmap::conformance {
namespace {

// Why the device cannot run the job, or "". Collective.
std::string reason_to_skip(const engine::Device& device, const Job& job, const comm::World& world) {
  const engine::Hardware& hardware = device.hardware();
  if (!hardware.is_gpu) return "";
  u64 lacks_memory = plan::bytes_needed(job.model, job.batch.workload()) > hardware.memory ? 1 : 0;
  world.max({&lacks_memory, 1});
  if (lacks_memory != 0) return "the GPU has too little memory";
  const bool is_smaller =
      hardware.processors < gpu::h100().processors || hardware.shared_memory < gpu::h100().shared_memory;
  return is_smaller && !job.has_shape_on(hardware, hardware.kernel) ? "the GPU is too small for this kernel" : "";
}

using Check = std::function<void(engine::Device&, const Job&, const comm::World&)>;

class Conformance : public testing::Test {
 public:
  Conformance(Backend& backend, Case wanted, Check check)
      : backend_(backend), case_(std::move(wanted)), check_(std::move(check)) {}

  void TestBody() override {
    const comm::World world = comm::World::everyone();
    if (!backend_.device) backend_.device = backend_.open();
    if (!backend_.device) GTEST_SKIP() << "no GPU";
    const Job job(case_, {backend_.splits || world.size() > 1, world.rank(), world.size()});
    if (const std::string why = reason_to_skip(*backend_.device, job, world); !why.empty()) GTEST_SKIP() << why;
    SCOPED_TRACE("on rank " + std::to_string(world.rank()));
    const u64 graphs_before = graphs_launched();
    check_(*backend_.device, job, world);
    if (backend_.uses_graphs && case_.is_long_enough_for_graphs) {
      EXPECT_GE(graphs_launched() - graphs_before, 3U);  // one in each long chunk
    }
  }

 private:
  Backend& backend_;
  Case case_;
  Check check_;
};

void add_test(Backend& backend, const Case& wanted, const Check& check) {
  testing::RegisterTest(backend.name.c_str(), wanted.name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                        [&backend, wanted, check] { return new Conformance(backend, wanted, check); });
}

void expect_same(const Outputs& expected, const Outputs& found, const char* oracle) {
  const std::string difference = first_difference(expected, found);
  EXPECT_TRUE(difference.empty()) << "against " << oracle << ":\n" << difference;
}

bool has_diverged(const Outputs::value_type& output) {
  return output.first.name == "scalar state" && output.second[engine::ScalarLayout::kDivergedAt] >= 0;
}

// All backends share `expected`, which is computed when the first of them runs the case.
void check_case(const Case& wanted, Outputs& expected, engine::Device& device, const Job& job,
                const comm::World& world) {
  const Outputs found = run_engine(device, job, world);
  if (expected.empty()) {
    expected = wanted.is_large() ? run_engine(*cpu::make_cpu_device(world, 1), job, world) : run_plain_loop(job);
  }
  expect_same(expected, found, wanted.is_large() ? "the CPU engine" : "the plain loop");
  EXPECT_EQ(found.size(), expected.size());
  // A case that diverged by accident would compare only NaNs, and so could not fail.
  EXPECT_EQ(std::ranges::any_of(expected, has_diverged), wanted.name.find("diverging") != std::string::npos);
  const auto has_stopped = [&](const Outputs::value_type& output) {
    return output.first.name == "scalar state" && output.second[engine::ScalarLayout(job.model).stopped_at] >= 0;
  };
  if (wanted.name.find("stop") != std::string::npos) {
    EXPECT_TRUE(std::ranges::any_of(expected, has_stopped));
  }
  if (wanted.by_hand != nullptr) expect_same(wanted.by_hand(job), found, "the directly coded loop");
}

constexpr u64 kGiant = (1UL << 32) + 513;

Case giant_case() {
  const std::string last_maps =
      std::to_string(kGiant - 514) + "," + std::to_string(kGiant - 513) + "," + std::to_string(kGiant - 1);
  return {"beyond_2_32_maps",
          "initial.x = 'i'\nupdate.x = 'x + 1'\n"
          "fields = {ones = 'sum(x == i + t)', total = 'sum(x)', low = 'min(x)', high = 'max(x)'}\n",
          kGiant,
          {"run.steps=11", "trajectories.maps=[" + last_maps + "]"}};
}

// Map i holds i + t. Every partial sum below the root is exact in a double, so the total is rounded only once.
void check_giant(engine::Device& device, const Job& job, const comm::World& /*world*/) {
  const std::unique_ptr<Engine> engine = device.make_engine(job.model, job.batch);
  engine->set_parameters(job.parameters, 0);
  Outputs found;
  add_records(job, 0, engine->start(), found);
  add_records(job, 0, engine->advance(job.study.steps), found);
  Outputs expected;
  for (u64 t = 0; t <= job.study.steps; ++t) {
    const u64 total = (kGiant - 1) / 2 * kGiant + kGiant * t;
    expected[{t, 0, "series ones"}] = {double(kGiant)};
    expected[{t, 0, "series total"}] = {double(total)};
    expected[{t, 0, "series low"}] = {double(t)};
    expected[{t, 0, "series high"}] = {double(kGiant - 1 + t)};
    std::vector<double>& maps = expected[{t, 0, "trajectory x"}];
    for (const u64 map : job.study.trajectories.value().listed_maps) {
      if (job.batch.own_maps().contains(map)) maps.push_back(double(map + t));
    }
  }
  expect_same(expected, found, "the closed form");
}

TEST(CpuDevice, RanksTogetherClaimNoMoreThanTheNodeHas) {
  const comm::World world = comm::World::everyone();
  const engine::Hardware hardware = cpu::make_cpu_device(world, 0)->hardware();
  EXPECT_GE(hardware.processors, 1);
  EXPECT_GT(hardware.memory, 0U);
  EXPECT_LE(hardware.processors * world.local_size(), std::max<i64>(world.local_size(), sysconf(_SC_NPROCESSORS_ONLN)));
  EXPECT_LE(hardware.memory * world.local_size(), u64(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));
}

// Catches a change to the planner that stops a kernel from accepting some of its cases. It needs no GPU.
TEST(ForcedKernels, TakeExactlyTheCasesThatSuitThem) {
  for (const Case& wanted : all_cases()) {
    if (wanted.is_for_streaming) continue;
    const Job job(wanted, {});
    for (const engine::Kernel kernel : {engine::Kernel::batched, engine::Kernel::resident, engine::Kernel::streaming}) {
      EXPECT_EQ(job.has_shape_on(gpu::h100(), kernel), wanted.suits(kernel))
          << wanted.name << ", kernel " << int(kernel);
    }
  }
}

void add_tests(std::vector<Backend>& backends) {
  for (const Case& wanted : all_cases()) {
    const auto expected = std::make_shared<Outputs>();
    for (Backend& backend : backends) {
      if (!backend.accepts(wanted)) continue;
      add_test(backend, wanted, [=](auto&&... arguments) { check_case(wanted, *expected, arguments...); });
    }
  }
  for (Backend& backend : backends) {
    if (backend.name == "gpu_automatic" || backend.name == "gpu_nccl") add_test(backend, giant_case(), check_giant);
  }
}

}  // namespace
}  // namespace gcmap::conformance

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const gcmap::comm::MpiSession session;
  const gcmap::comm::World world = gcmap::comm::World::everyone();
  // NCCL refuses two ranks on one GPU, unless it believes that they are on different hosts.
  if (world.size() > 1) setenv("NCCL_HOSTID", ("rank" + std::to_string(world.rank())).c_str(), 0);
  std::vector<gcmap::conformance::Backend> backends = gcmap::conformance::backends_for(world);
  gcmap::conformance::add_tests(backends);
  return RUN_ALL_TESTS();
}
