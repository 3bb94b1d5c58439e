// The unnamed numbers in this file are fitted to what the compiler reports in tests/benchmarks/shapes.cpp.
#include "gpu/kernel_resources.hpp"

#include <algorithm>
#include <bit>

#include "kernels/shared/launch.hpp"

namespace gcmap::gpu {
namespace {

using BlockExchange = KernelShape::BlockExchange;

constexpr int kProcessorRegisters = 65536;

// The compiler loads the edges for all segments of a group early.
int edge_registers(const KernelShape& shape, const KernelProfile& profile) {
  const int segments = shape.rows * shape.lanes / shape.groups / shape.segment();
  return profile.neighbours > 0 ? 8 + 2 * profile.neighbours * segments : 0;
}

// For the addresses at the ends of the windows, and for a tile's terms if they are scanned after its groups.
int window_registers(const KernelShape& shape, const KernelProfile& profile) {
  return profile.windows == 0 ? 0 : 24 + 6 * profile.windows + std::max(0, 32 - 4 * shape.rows / shape.groups);
}

// An on-chip kernel also takes the populations' part of the step, while it holds its maps. In a streaming kernel only
// the rare mixed tiles need more registers, and are left to spill.
int population_registers(const Model& model) { return model.populations == 0 ? 0 : 40; }

// In code without branches the compiler can finish one map before it starts the next. At a branch, or when it issues
// loads early, the values of the whole group are live at once. An on-chip kernel branches to each later pass. A
// streaming kernel does not even keep the values that are carried for one.
int working_bytes_of(const KernelShape& shape, const KernelProfile& profile) {
  if (profile.branches) return profile.live_bytes + 8;
  // The last stage and the others must leave their values in the same registers, which takes some spare ones.
  if (shape.stages > 1) return std::max(profile.array_bytes, profile.carry_bytes) + 8;
  if (profile.later_passes == 0 && profile.counting_later.due_share == 0)
    return std::max(profile.array_bytes, profile.carry_bytes);
  return shape.kernel == engine::Kernel::streaming ? profile.array_bytes
                                                   : profile.live_bytes + (profile.neighbours > 0 ? 0 : 8);
}

}  // namespace

// Each reduction keeps its result to the end, and two partial results more for each level of the tree above the groups.
// The periodic ones are computed side by side, so they also keep one for each level within a group.
int streaming_registers(const KernelShape& shape, const KernelProfile& profile, const Model& model) {
  const int rows_per_group = shape.rows / shape.groups;
  const int group_levels = std::countr_zero(u32(shape.groups));
  const int further_sums = std::max(0, reductions_of_update(shape, model) - profile.step_reductions);
  const int for_sums = 2 * profile.step_reductions + 2 * further_sums * (1 + 2 * group_levels);
  const int for_maps = std::max(rows_per_group * working_bytes_of(shape, profile) / 4,
                                2 * profile.periodic_reductions * (2 - group_levels));
  const int for_system = (profile.uniform_bytes - 8 * int(model.fields.size())) / 4 + (profile.branches ? 24 : 0);
  const int bins = profile.counting_in_update.values.roots.empty() ? 0 : rows_per_group;
  return 22 + for_system + for_sums + for_maps + bins + edge_registers(shape, profile) +
         window_registers(shape, profile);
}

int on_chip_registers(const KernelShape& shape, const KernelProfile& profile, const Model& model) {
  const int rows_per_group = shape.rows / shape.groups;
  const int working_bytes = working_bytes_of(shape, profile);
  const int per_system = profile.uniform_bytes / 4 + (profile.branches ? 24 : 0) + 2 * profile.step_reductions;
  const int bins = profile.counting_in_update.values.roots.empty() ? 0 : rows_per_group;
  const int kept_bytes =
      (shape.tiles_on_chip() * shape.groups - shape.shared_groups) * rows_per_group * profile.carry_bytes;
  const int extra_bytes =
      rows_per_group * (working_bytes - (shape.shared_groups + shape.streamed_tiles == 0 ? profile.carry_bytes : 0));
  const int recorder = 10 * static_cast<int>(divide_up(model.series.size(), shape.lanes));
  const int block_exchange = shape.block_exchange == BlockExchange::grid ? 8 : 0;
  const int with_series = int(std::ranges::count_if(model.histograms, &model::Histogram::has_series));
  const int histograms = model.histograms.empty() ? 0 : bins + 6 + 4 * with_series;
  const int plain = 34 + per_system + histograms + recorder + block_exchange + edge_registers(shape, profile) +
                    window_registers(shape, profile) + population_registers(model) + (kept_bytes + extra_bytes) / 4;
  if (model.lookahead == 1) return plain;
  // The moments are summed side by side, and are then kept as fields. With one tile for each warp, those that do not
  // fit are left to spill, because the streaming kernel would be slower still.
  const int all = plain + 2 * profile.periodic_reductions * (2 + std::countr_zero(u32(shape.groups))) +
                  2 * int(model.fields.size());
  return shape.tiles == 1 ? std::max(plain, std::min(all, kThreadRegisters)) : all;
}

int blocks_with_registers(const KernelShape& shape, int registers) {
  // A thread's registers are allocated in multiples of 8, and each warp scheduler has a quarter of the register file.
  const int warps =
      kSchedulers * (kProcessorRegisters / kSchedulers / 32 / (static_cast<int>(divide_up(registers, 8)) * 8));
  return registers > kThreadRegisters ? 0 : warps / (shape.threads() / 32);
}

// Static shared memory holds the nodes of team.cuh and block_reducer.cuh, and the uniforms for replay.
u64 static_shared_bytes(const KernelShape& shape, const KernelProfile& profile) {
  if (shape.shares_block()) return 0;
  constexpr int kPadding = 3;
  const int reductions = std::max(1, profile.max_reductions);
  const int tiles = shape.warps * shape.tiles + kPadding;
  int nodes = 2 * (tiles + shape.team_nodes() + kPadding);
  if (shape.block_exchange == BlockExchange::grid) {
    const int polls = shape.team_nodes() * int(std::bit_ceil(u32(std::min(reductions, 8)))) / 32;  // of whole warps
    const int parts = std::max(std::min(polls, shape.warps), polls / kMaxPolls) + kPadding;
    nodes = tiles + parts * (profile.later_passes + (reductions > 1 ? 2 : 1));
  }
  return sizeof(double) * reductions * nodes + 2UL * shape.replay * (profile.uniform_bytes + sizeof(u64));
}

// The groups of a tile in registers are unrolled, while those of any other tile are a loop. A streamed
// tile has the step twice, because of replay.
double code_size(const KernelShape& shape, const KernelProfile& profile) {
  const int in_shared = shape.shared_groups / shape.groups;
  const int loops = (shape.unrolls_tiles() ? in_shared : std::min(in_shared, 1)) + (shape.streamed_tiles > 0 ? 2 : 0);
  // With lookahead there is one copy for the steps with true sums, and at least one for the others. A flow has one for
  // stage 0, and one for the others.
  const double periodic = profile.periodic.work + profile.periodic_reductions;
  const double each_step = profile.map_work() - profile.periodic_share * periodic;
  const double work = (profile.periodic_reductions > 0 || shape.stages > 1 ? 2 : 1) * each_step + periodic;
  return work * shape.rows * (shape.tiles_on_chip() - in_shared + double(loops) / shape.groups);
}

}  // namespace gcmap::gpu
