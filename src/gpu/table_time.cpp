// The figures in this file are empirical, like those of kernel_time.cpp.
#include "gpu/table_time.hpp"

#include <cmath>

#include "kernels/shared/populations.hpp"
#include "kernels/shared/window.hpp"

namespace gcmap::gpu {
namespace {

constexpr double kKernelSeconds = 1.8e-6;  // for a short kernel that overlaps with the one before
constexpr double kPhaseSeconds = 0.5e-6;
constexpr double kFewerLanesSeconds = 0.25e-6;  // added to a phase for each halving of the lanes of a population
constexpr double kScanSeconds = 0.3e-6;         // for each level of the tree over a window's tiles
// What one multiprocessor moves in a second, from its own cache and from L2.
constexpr double kNearBytesPerSecond = 150e9;
constexpr double kFarBytesPerSecond = 35e9;
constexpr double kNearMatrixBytes = 100e3;

// The operations of a lane for one root, and for one entry of a matrix.
constexpr double kRootWork = 50;
constexpr double kEntryWork = 3.2;

double phases_per_step(const KernelProfile& profile, const Model& model) {
  double phases = profile.populations.phases_of(kUpdatePass);
  for (size_t p = kUpdatePass + 1; p < model.passes.size(); ++p)
    phases += profile.later_share * profile.populations.phases_of(p);
  return phases;
}

double matrix_bytes(const KernelProfile& profile, const Model& model) {
  return profile.matrix_products * double(model.populations * model.populations * sizeof(double));
}

// The operations of all warps together, for the sums of the populations.
double sum_work(const KernelProfile& profile, const Model& model, int lanes) {
  const auto populations = double(model.populations);
  return std::ceil(populations * lanes / 32) * (kRootWork * double(profile.populations.reductions.size()) +
                                                profile.matrix_products * (10 + kEntryWork * populations / lanes));
}

}  // namespace

TableCost on_chip_table_cost(const KernelShape& shape, const KernelProfile& profile, const Model& model) {
  const double members = shape.members_per_block();
  const double window_bytes = kWindowBytes * profile.windows * shape.warps * shape.tiles * shape.rows * shape.lanes;
  const double matrices = matrix_bytes(profile, model);
  const double scans = profile.windows == 0 ? 0 : shape.team_tiles() > WindowLayout::kNodesPerWarp ? 3 : 1;
  const double rounds = std::ceil(double(model.populations) / (32 * shape.warps));
  const int lanes = shape.population_lanes(model.populations);
  const double phase_seconds = rounds * kPhaseSeconds + std::log2(kRowParts / lanes) * kFewerLanesSeconds;
  return {.warp_work = sum_work(profile, model, lanes) / shape.warps + rounds * (100 + profile.population_work),
          .block_seconds =
              members *
              (window_bytes / (shape.kernel == engine::Kernel::batched ? kNearBytesPerSecond : kFarBytesPerSecond) +
               matrices / (matrices < kNearMatrixBytes ? kNearBytesPerSecond : kFarBytesPerSecond)),
          .latency = scans * kScanSeconds + phases_per_step(profile, model) * phase_seconds};
}

double streaming_table_seconds(const KernelProfile& profile, const Model& model, const engine::Hardware& hardware,
                               const engine::Workload& load) {
  const auto levels = [&](double nodes, double fan_in) {
    return std::max(0.0, std::ceil(std::log(nodes) / std::log(fan_in)) - 1);
  };
  const double tiles = std::max(1.0, double(load.maps) / kTile);
  double kernels = phases_per_step(profile, model);
  if (model.populations > 0) kernels += levels(tiles / double(model.populations), PieceTask::kLeaves);
  if (profile.windows > 0) kernels += 1 + 2 * levels(tiles, WindowLayout::kNodesPerWarp);
  const double work = sum_work(profile, model, kRowParts) +
                      double(model.populations) * kRowParts / 32 * (100 + profile.population_work);
  return kernels * kKernelSeconds + double(load.members) * (matrix_bytes(profile, model) / hardware.bandwidth +
                                                            32 * work / hardware.operation_rate);
}

}  // namespace gcmap::gpu
