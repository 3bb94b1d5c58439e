#include "gpu/edge_layout.hpp"

#include "kernels/shared/edges.hpp"

namespace gcmap::gpu {
namespace {

// A kernel may have 48 KB of static shared memory, and the reductions need some too.
constexpr u64 kMaxSharedEdgeBytes = 40UL << 10;
constexpr u64 kNegligibleBytes = 1UL << 20;

}  // namespace

EdgeLayout::EdgeLayout(const Model& model, const KernelShape& shape, u64 maps)
    : shape_(shape), values_(model.halo_values.size()), width_(model.halo_width), maps_(maps) {}

u64 EdgeLayout::pitch(u64 maps) const { return edge_count(maps, shape_.segment(), width_) + 2 * width_; }

u64 EdgeLayout::block_maps() const { return u64(shape_.warps) * shape_.tiles * shape_.rows * shape_.lanes; }

u64 EdgeLayout::size() const { return shape_.edges_in_shared ? 0 : shape_.edge_steps() * values_ * pitch(maps_); }

u64 EdgeLayout::shared_bytes() const {
  if (!shape_.edges_in_shared) return 0;
  return sizeof(double) * shape_.members_per_block() * (shape_.edge_steps() * values_ * pitch(block_maps()) + 1);
}

bool EdgeLayout::is_possible(u64 members) const {
  // Every batch must have a kernel, so plan::bytes_needed reserves memory for the streaming kernel's smallest layout.
  if (shape_.kernel == engine::Kernel::streaming && shape_.replay == 1 && shape_.groups == 1) return true;
  // Any other must fit in what is reserved for the CPU engine: the halo values of all maps at two steps.
  if (!shape_.edges_in_shared)
    return size() <= 2 * values_ * (maps_ + 2 * width_) || members * size() * sizeof(double) <= kNegligibleBytes;
  // A block takes its ghost cells from one other block, so the last must have enough maps.
  const u64 maps_of_last_block = maps_ - (shape_.blocks - 1) * block_maps();
  return values_ > 0 && maps_of_last_block >= width_ && shared_bytes() <= kMaxSharedEdgeBytes;
}

std::vector<double*> EdgeLayout::rows_at(u64 t, double* edges, u64 members) const {
  std::vector<double*> rows;
  for (u64 member = 0; member < members; ++member) {
    double* first = edges + member * size() + t % shape_.edge_steps() * values_ * pitch(maps_);
    for (u64 h = 0; h < values_; ++h) rows.push_back(first + h * pitch(maps_));
  }
  return rows;
}

// Each transfer lies within the first or the last 2 * `width_` cells, and a row has all of those.
comm::Halo EdgeLayout::in_rows(comm::Halo halo) const {
  const u64 left_out = maps_ + 2 * width_ - pitch(maps_);
  for (auto* transfers : {&halo.sends, &halo.receives}) {
    for (comm::Transfer& transfer : *transfers) transfer.offset -= transfer.offset < 2 * width_ ? 0 : left_out;
  }
  return halo;
}

}  // namespace gcmap::gpu
