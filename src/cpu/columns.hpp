// The numbers of the columns that tile programs read and write.
#pragma once

#include "cpu/instruction.hpp"

namespace gcmap::cpu {

struct ColumnLayout {
  explicit ColumnLayout(const Model& model)
      : halo_values(arrays + u32(model.arrays.size())),
        next_halo_values(halo_values + u32(model.halo_values.size())),
        carried(next_halo_values + u32(model.halo_values.size())) {}

  u32 arrays = Operand::kFirstColumn;
  u32 halo_values;       // what neighbours see at t
  u32 next_halo_values;  // at t + 1, during a step
  u32 carried;
};

}  // namespace gcmap::cpu
