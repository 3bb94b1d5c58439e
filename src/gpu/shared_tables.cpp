#include "gpu/shared_tables.hpp"

#include "kernels/shared/launch.hpp"
#include "kernels/shared/statistics.hpp"
#include "kernels/shared/window.hpp"

namespace gcmap::gpu {

// Larger statistics stay in global memory, since they would leave room for too few members on a multiprocessor.
constexpr u64 kMaxStatisticsBytes = 12UL << 10;

SharedTables::SharedTables(const Model& model, const KernelProfile& profile, const KernelShape& shape)
    : begin(shape.shared_count_bytes() + shape.shared_state_bytes(profile.carry_bytes)), end(begin) {
  if (shape.kernel == engine::Kernel::streaming) return;
  const u64 tiles = shape.team_tiles();
  const u64 reductions = model.most_reductions_by_population();
  const u64 block_tiles = u64(shape.warps) * shape.tiles;
  const bool has_levels = shape.kernel == engine::Kernel::resident || tiles > PieceTask::kLeaves;
  const u64 level_slots = std::max<u64>(shape.team_nodes(), divide_up(tiles, PieceTask::kLeaves)) + model.populations;
  const u64 statistics_bytes = model.population_series.size() * model.populations * sizeof(OpenSampleBatch);
  statistics_offset = profile.populations.rows(2) * model.populations;
  terms_offset = statistics_offset + (statistics_bytes <= kMaxStatisticsBytes ? statistics_bytes / sizeof(double) : 0);
  leaves_offset = terms_offset + reductions * shape.warps * shape.rows * shape.lanes;
  pieces_offset = leaves_offset + reductions * (block_tiles + model.populations);
  windows_offset =
      round_up(pieces_offset + (has_levels ? reductions * OnChipLaunch::kMaxPieceLevels * level_slots : 0), 2);
  const WindowLayout layout{tiles, tiles * shape.rows * shape.lanes, false};
  window_size = shape.kernel == engine::Kernel::batched ? layout.size() : layout.totals(0);
  size = windows_offset + model.windows.size() * window_size;
  end += size * shape.members_per_block() * sizeof(double);
}

}  // namespace gcmap::gpu
