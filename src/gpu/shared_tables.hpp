// What a block of an on-chip kernel keeps in shared memory for the populations and the windows of each of its members.
#pragma once

#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

// The tables follow the counts and the state. Those of a member begin with the populations' table.
struct SharedTables {
  SharedTables(const Model& model, const KernelProfile& profile, const KernelShape& shape);

  [[nodiscard]] bool has_statistics() const { return terms_offset > statistics_offset; }

  // In doubles.
  u64 statistics_offset = 0;  // of the populations' open sample batches
  u64 terms_offset = 0;       // of the mixed tile that each warp is folding
  u64 leaves_offset = 0;      // the pieces of the block's own tiles
  u64 pieces_offset = 0;      // those of the levels above, for the whole team
  u64 windows_offset = 0;
  u64 window_size = 0;
  u64 size = 0;

  // In bytes of the block's dynamic shared memory.
  u64 begin = 0;
  u64 end = 0;
};

}  // namespace gcmap::gpu
