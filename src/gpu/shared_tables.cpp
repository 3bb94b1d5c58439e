#include "gpu/shared_tables.hpp"

#include "kernels/shared/launch.hpp"
#include "kernels/shared/window.hpp"

namespace gcmap::gpu {

SharedTables::SharedTables(const Model& model, const KernelProfile& profile, const KernelShape& shape)
    : begin(shape.shared_count_bytes() + shape.shared_state_bytes(profile.carry_bytes)), end(begin) {
  if (shape.kernel == engine::Kernel::streaming) return;
  const u64 tiles = shape.team_tiles();
  const u64 level_slots = tiles > PieceTask::kLeaves ? divide_up(tiles, PieceTask::kLeaves) + model.populations : 0;
  pieces_offset = profile.populations.rows(2) * model.populations;
  windows_offset =
      round_up(pieces_offset + OnChipLaunch::kMaxPieceLevels * level_slots * model.most_reductions_by_population(), 2);
  const WindowLayout layout{tiles, tiles * shape.rows * shape.lanes, false};
  window_size = shape.kernel == engine::Kernel::batched ? layout.size() : layout.totals(0);
  size = windows_offset + model.windows.size() * window_size;
  end += size * shape.members_per_block() * sizeof(double);
}

}  // namespace gcmap::gpu
