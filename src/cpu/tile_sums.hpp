// Adds rows of partial sums, one row for each tile of maps, in the order of the reduction tree.
#pragma once

#include <span>
#include <vector>

#include "comm/sections.hpp"
#include "comm/workers.hpp"
#include "kernels/shared/reduction.hpp"

namespace gcmap::cpu {

struct Rows {
  double* data = nullptr;
  u64 stride = 0;

  double* operator[](u64 row) const { return data + row * stride; }
};

// Returns the sum of each of the `stride` columns over all tiles of all ranks, and overwrites the rows. The result is
// in the first row or in `buffer`. Collective if the workers have a world.
std::span<const double> sum_tiles(Rows rows, const comm::Sections& sections, const comm::Workers& workers,
                                  std::vector<double>& buffer);

}  // namespace gcmap::cpu
