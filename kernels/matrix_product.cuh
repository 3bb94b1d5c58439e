// One row of the product of a matrix and a field of the populations, in the order of shared/populations.hpp.
//
// kPopulationLanes consecutive lanes share a row, and each sums some adjacent parts of it. With fewer lanes than parts,
// a warp reads many rows of a few columns at once, so the matrix is then stored transposed.
#pragma once

#include "kernels/population_values.cuh"
#include "kernels/tree.cuh"

namespace gcmap::kernels {

GCMAP_INLINE const double* matrix_of(const ProductInfo& info, const BatchView& batch, u64 member) {
  const u64 matrix = info.shared_matrices_before + info.other_matrices_before * batch.systems +
                     (info.is_matrix_shared ? 0 : system_of(member));
  return batch.populations.matrices + matrix * kPopulations * kPopulations;
}

// Returns the sum in each of the row's lanes. The whole warp must call this.
GCMAP_INLINE double row_of_product(const ProductInfo& info, const BatchView& batch, u64 member, int row) {
  constexpr int kOwnParts = kRowParts / kPopulationLanes;
  constexpr int kRowStride = kTransposesMatrices ? 1 : kPopulations;
  constexpr int kColumnStride = kTransposesMatrices ? kPopulations : 1;
  constexpr int kWhole = kPopulations / kRowParts * kRowParts;
  const int first = int(threadIdx.x % kPopulationLanes) * kOwnParts;
  const double* weights = matrix_of(info, batch, member) + row * kRowStride + first * kColumnStride;
  const double* factors = population_table(batch, member) + info.factor_row * kPopulations + first;

  double parts[kOwnParts] = {};
  const auto add = [&](int k) { parts[k] += __ldg(weights + k * kColumnStride) * factors[k]; };
#pragma unroll(kIsOnChip ? 8 : 32)
  for (int column = 0; column < kWhole; column += kRowParts) {
    GCMAP_FOR (k, kOwnParts) add(k);
    weights += kRowParts * kColumnStride;
    factors += kRowParts;
  }
  GCMAP_FOR (k, kOwnParts)
    if (kWhole + first + k < kPopulations) add(k);
  return combine_adjacent_lanes<kPopulationLanes>(
      Combine::sum, add_in_pairs<kOwnParts>([&](int k) { return parts[k]; }, [](double a, double b) { return a + b; }));
}

}  // namespace gcmap::kernels
