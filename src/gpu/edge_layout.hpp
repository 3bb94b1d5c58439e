// The sizes and places of the edge rows, through which the kernels pass halo values (see kernels/shared/edges.hpp).
#pragma once

#include "comm/partition.hpp"
#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

// For members that have `maps` maps on this rank.
class EdgeLayout {
 public:
  EdgeLayout(const Model& model, const KernelShape& shape, u64 maps);

  // The number of doubles that one member needs in global memory.
  [[nodiscard]] u64 size() const;
  // The bytes that one block needs in shared memory.
  [[nodiscard]] u64 shared_bytes() const;
  // Whether the kernels can work with this layout, and it takes no more memory than the plan allows.
  [[nodiscard]] bool is_possible(u64 members) const;

  // The first ghost cell of each row of step t, for all members of a batch.
  [[nodiscard]] std::vector<double*> rows_at(u64 t, double* edges, u64 members) const;
  // Converts a halo exchange of all maps into the same exchange of edge rows.
  [[nodiscard]] comm::Halo in_rows(comm::Halo halo) const;

 private:
  // The length of a row for this many maps, with its ghost cells.
  [[nodiscard]] u64 pitch(u64 maps) const;
  [[nodiscard]] u64 block_maps() const;

  KernelShape shape_;
  u64 values_;
  u64 width_;
  u64 maps_;
};

}  // namespace gcmap::gpu
