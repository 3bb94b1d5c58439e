// The Cholesky factorisation and the triangular solve, for one panel of consecutive rows.
//
// Both do the same to each column: row r becomes (row r - sum) * factor, where the sum is over the earlier rows (see
// kernels/shared/qr.hpp). A thread takes one column, and keeps the sums of the panel's rows in registers. Whenever a
// row is finished, it is added to the sums of all later rows. So each sum has its terms in the prescribed order, and
// yet the additions that follow each other are independent.
#pragma once

#include "kernels/qr/constants.cuh"

namespace gcmap::kernels {

// `weights` point into U, whose rows are WeightPitch apart. `column` points to the thread's own column.
template <int Rows, int WeightPitch>
struct PanelSums {
  double sums[Rows] = {};

  // Adds `count` finished rows from above the panel.
  GCMAP_INLINE void add(const double* weights, const double* column, int pitch, int count) {
#pragma unroll(Rows > 8 ? 2 : 8)
    for (int e = 0; e < count; ++e) {
      const double value = column[e * pitch];
      GCMAP_FOR (r, Rows) sums[r] += weights[e * WeightPitch + r] * value;
    }
  }

  // Finishes the panel's first `count` rows in a column to the right of the diagonal block, or in one of the vectors.
  // `weights` is that block. The results for any further rows are meaningless, and enter no others.
  template <class Factor>
  GCMAP_INLINE void solve(const double* weights, Factor factor_of, double* column, int pitch, int count) {
    GCMAP_FOR (r, Rows) {
      sums[r] = ((r < count ? column[r * pitch] : 0.0) - sums[r]) * factor_of(r);
      GCMAP_FOR (later, Rows)
        if (later > r) sums[later] += weights[r * WeightPitch + later] * sums[r];
    }
    GCMAP_FOR (r, Rows)
      if (r < count) column[r * pitch] = sums[r];
  }

  // Factorises the first `count` rows of the diagonal block, and writes their pivots. A whole warp must call this, and
  // lane l takes column l. The time is that of a chain of dependent operations from one pivot to the next, so every
  // lane computes a pivot, without a branch, and lane r's is then used.
  //
  // The sums move up by one place with each row. The loop then needs no unrolling, which for a wide panel would exceed
  // the instruction cache. Those beyond the last row are meaningless, and read weights from the start of the next.
  GCMAP_INLINE void factorise(double* block, qr::Pivot* pivots, int count) {
    const int lane = threadIdx.x % kWarp;
    const bool has_column = lane < count;
    const qr::SquaredLength square(has_column ? block[lane * WeightPitch + lane] : 1.0);
    double rest = (has_column ? block[lane] : 0.0) - sums[0];
    double own_rest = rest;
    double factor = square.factor(rest);
#pragma unroll(Rows > 16 ? 1 : Rows)
    for (int r = 0; r < Rows - 1; ++r) {
      if (Rows < kVectors && r + 1 == count) break;
      const bool is_right = has_column && lane > r;
      const double element = is_right ? block[(r + 1) * WeightPitch + lane] : 0.0;
      const double finished = rest * __shfl_sync(kWholeWarp, factor, r);
      if (is_right) block[r * WeightPitch + lane] = finished;
      __syncwarp();
      // The weight for the next row is the element of the lane that has its pivot, so that lane need not wait for it.
      factor = square.factor(element - (sums[1] + finished * finished));
      const double* weights = block + r * WeightPitch + r + 1;
      GCMAP_FOR (k, Rows - 1) sums[k] = sums[k + 1] + weights[k] * finished;
      rest = element - sums[0];
      if (lane == r + 1) own_rest = rest;
    }
    if (has_column) pivots[lane] = square.pivot(own_rest);
  }
};

}  // namespace gcmap::kernels
