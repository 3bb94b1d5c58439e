// Checks the GPU performance model: prints the estimated and the measured time of the shapes that it ranks highest.
//
//   shapes COUNT STUDY:SYSTEMS:N...
//
// It takes up to COUNT shapes of each kind of kernel. Without a GPU, it prints their register use on an H100 instead.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <sstream>

#include "gpu/compiler.hpp"
#include "gpu/gpu_device.hpp"
#include "gpu/kernel_resources.hpp"
#include "tests/read_study.hpp"

namespace gcmap {
namespace {

constexpr double kSecondsEach = 0.02;
// A shape is skipped if its estimated time is more than this factor above the best.
constexpr double kMaxSlowdown = 1.6;

struct Work {
  std::string name;
  Study study;
  Model model;
  std::vector<gpu::Estimate> estimates;
};

Work plan_work(const std::string& name, int count, const engine::Hardware& hardware) {
  std::istringstream parts(name);
  std::string file;
  std::string systems;
  std::string maps;
  std::getline(std::getline(std::getline(parts, file, ':'), systems, ':'), maps);
  std::vector<std::string> overrides{"run.replicas=" + systems, "run.N=" + maps, "run.steps=1e9"};
  if (systems != "1") overrides.emplace_back("series.last=0");
  Work work{std::filesystem::path(file).stem().string() + ":" + systems + ":" + maps, load(file, overrides)};
  work.model = build(work.study);
  std::map<std::pair<engine::Kernel, gpu::KernelShape::BlockExchange>, int> of_kind;
  std::map<std::tuple<gpu::KernelShape::BlockExchange, int, int, int, int>, int> of_team;
  const auto all = gpu::possible_shapes(gpu::KernelProfile(work.model), work.model, hardware,
                                        {work.study.maps, work.study.replicas});
  for (const gpu::Estimate& estimate : all) {
    if (estimate.seconds_per_step > kMaxSlowdown * all.front().seconds_per_step) break;
    const gpu::KernelShape& shape = estimate.shape;
    if (of_team[{shape.block_exchange, shape.lanes, shape.warps, shape.tiles, shape.replay}]++ >= 2) continue;
    if (of_kind[{shape.kernel, shape.block_exchange}]++ < count) work.estimates.push_back(estimate);
  }
  return work;
}

double measure(const Work& work, const gpu::Estimate& estimate) {
  const gpu::GpuBinding gpu = gpu::bind_gpu(
      comm::World::everyone(), {.shapes = [&](const auto& /*planned*/) { return std::vector{estimate.shape}; }});
  std::vector<u64> systems(work.study.replicas);
  std::iota(systems.begin(), systems.end(), 0);
  const auto engine = gpu.device->make_engine(work.model, engine::make_batch(work.study, work.model, systems, {}));
  engine->set_parameters(engine::parameters_of(work.study, work.model, systems), 0);
  engine->start();
  const u64 unit = 16UL * std::max(1, estimate.shape.replay);
  const u64 steps = unit * (1 + u64(kSecondsEach / estimate.seconds_per_step) / unit);
  double best = 1e9;
  for (int round = 0; round < 3; ++round) {
    const auto begin = std::chrono::steady_clock::now();
    engine->advance(steps);
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count());
  }
  return best / double(steps);
}

std::string label(const gpu::KernelShape& s) {
  constexpr std::array kBlockExchanges{"block", "cluster", "grid"};
  const std::string common =
      fmt::format("groups {} occupancy {}{}{}", s.groups, s.blocks_per_processor,
                  s.edges_in_shared ? ", shared edges" : "", s.shared_counts > 0 ? ", shared counts" : "");
  if (s.kernel == engine::Kernel::streaming) return fmt::format("stream  replay {} {}", s.replay, common);
  const std::string streamed =
      s.streamed_tiles > 0 ? fmt::format(" ({} streamed, replay {})", s.streamed_tiles, s.replay) : "";
  return fmt::format("{:7} {}x{} warps, {} lanes, tiles {}{} shared groups {} {}",
                     kBlockExchanges.at(static_cast<int>(s.block_exchange)), s.blocks, s.warps, s.lanes, s.tiles,
                     streamed, s.shared_groups, common);
}

void report(const std::vector<std::string>& arguments) {
  const bool has_gpu = gpu::why_no_gpu().empty();
  const engine::Hardware hardware =
      has_gpu ? gpu::bind_gpu(comm::World::everyone(), {}).device->hardware() : gpu::h100();
  std::vector<Work> works;
  std::vector<gpu::KernelSource> sources;
  for (const std::string& name : std::span(arguments).subspan(1)) {
    const Work& work = works.emplace_back(plan_work(name, std::stoi(arguments.front()), hardware));
    for (const gpu::Estimate& estimate : work.estimates)
      sources.push_back(gpu::kernel_source(work.model, estimate.shape));
  }
#pragma omp parallel for schedule(dynamic) if (has_gpu)
  for (size_t s = 0; s < (has_gpu ? sources.size() : 0); ++s) gpu::cached_cubin(sources[s], hardware.architecture);

  auto source = sources.begin();
  for (const Work& work : works) {
    fmt::print("{}\n", work.name);
    for (const gpu::Estimate& estimate : work.estimates) {
      fmt::print("  {:94} planned {:8.3f} us", label(estimate.shape), 1e6 * estimate.seconds_per_step);
      if (has_gpu) {
        fmt::print(", measured {:8.3f}\n", 1e6 * measure(work, estimate));
      } else {
        const gpu::Compiled compiled = gpu::compile(*source++, hardware.architecture);
        const auto planned =
            estimate.shape.kernel == engine::Kernel::streaming ? gpu::streaming_registers : gpu::on_chip_registers;
        fmt::print(", {} registers ({} planned), {} bytes spilled\n", compiled.registers,
                   planned(estimate.shape, gpu::KernelProfile(work.model), work.model), compiled.spilled_bytes);
      }
      std::fflush(stdout);
    }
  }
}

}  // namespace
}  // namespace gcmap

int main(int count, char** arguments) {
  if (count < 3) return fmt::print(stderr, "usage: shapes COUNT STUDY:SYSTEMS:N...\n"), 2;
  const gcmap::comm::MpiSession session;
  gcmap::report({arguments + 1, arguments + count});
}
