#include "plan/cost.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/log.hpp"
#include "plan/batch.hpp"
#include "plan/kernel_shape.hpp"

namespace gcmap {
namespace {

constexpr int kRanksInNode = 8;
constexpr u64 kMostPadding = 15;  // maps, to whole vectors on the CPU

// The latency of a small allreduce, as NCCL itself models its tree: a fixed part, and then up and down a chain of each
// node's GPUs and a binary tree of the nodes. MPI between CPUs takes about a quarter of that.
double exchange_seconds(const Hardware& hardware, int ranks) {
  constexpr double kOwnKernels = 3e-6;
  constexpr double kFixed = 6.8e-6;
  constexpr double kHopInNode = 0.6e-6;
  constexpr double kHopBetweenNodes = 5e-6;
  if (ranks <= 1) return ranks * kOwnKernels;
  const int in_node = std::min(ranks, kRanksInNode);
  const double levels = std::ceil(std::log2(double(ranks) / in_node));
  const double network = kFixed + 2 * ((in_node - 1) * kHopInNode + levels * kHopBetweenNodes);
  return hardware.is_gpu ? kOwnKernels + network : network / 4;
}

double cpu_seconds(const StepProfile& profile, const Hardware& hardware, const Workload& load) {
  const double tiles = double(load.members) * double(divide_up(load.maps, kTile));
  const double busy = std::clamp<double>(tiles, 1, hardware.processors) / hardware.processors;
  const double work = double(load.members) * (double(load.maps) * profile.map_work() + 100 * (1 + profile.scalar_work));
  return work / (hardware.operation_rate * busy);
}

}  // namespace

u64 bytes_needed(const Model& model, const Workload& load) {
  const ScalarLayout layout(model);
  u64 map_bytes = 2 * sizeof(double) * model.halo_values.size();
  for (const Array& array : model.arrays) map_bytes += bytes_of(array.precision);
  const u64 tree = (model.reductions.size() + 1) *
                   (divide_up(load.maps, 4UL * kTile) + 64UL * (load.ranks + 1) * (load.ranks > 0) + 2);
  const u64 ghosts = 4 * model.halo_values.size() * model.halo_width;
  const u64 doubles = layout.size + layout.bins + model.parameters.size() + model.streams.size() + tree + ghosts + 1;
  return load.members * ((load.maps + kMostPadding) * map_bytes + doubles * sizeof(double));
}

double seconds_per_step(const Model& model, const Hardware& hardware, const Workload& load) {
  const StepProfile profile(model);
  const int exchanges =
      1 + int(profile.reductions[2] > 0) + int(profile.reductions[3] > 0) + int(!model.halo_values.empty());
  const double stepping =
      hardware.is_gpu ? best_shape(model, hardware, load).seconds_per_step : cpu_seconds(profile, hardware, load);
  return stepping + exchanges * exchange_seconds(hardware, load.ranks);
}

std::string describe_method(const Model& model, const Hardware& hardware, const Workload& load) {
  if (hardware.is_gpu) return describe(best_shape(model, hardware, load).shape);
  return fmt::format("CPU engine, {}", counted(hardware.processors, "thread"));
}

}  // namespace gcmap
