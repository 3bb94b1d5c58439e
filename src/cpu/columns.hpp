// The index in Tile::bases of the first column of each kind. instruction.hpp says what a column is.
#pragma once

#include "cpu/instruction.hpp"

namespace gcmap::cpu {

struct ColumnLayout {
  explicit ColumnLayout(const Model& model)
      : halo_values(arrays + u32(model.arrays.size())),
        next_halo_values(halo_values + u32(model.halo_values.size())),
        window_terms(next_halo_values + u32(model.halo_values.size())),
        window_means(window_terms + u32(model.windows.size())),
        carried(window_means + u32(model.windows.size())) {}

  u32 arrays = Operand::kFirstColumn;
  u32 halo_values;       // the halo values at t, which the neighbours read
  u32 next_halo_values;  // those at t + 1, which the update pass writes
  u32 window_terms;      // which the update pass writes
  u32 window_means;
  u32 carried;
};

}  // namespace gcmap::cpu
