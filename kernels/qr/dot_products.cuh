// The dot products of rows in shared memory, in the order that kernels/shared/qr.hpp prescribes.
//
// Half a warp computes a part of the Gram matrix with kHalfWarpRows rows and as many columns. Each thread has a quarter
// of that part, and one of the four partial sums of each of its elements. Neighbouring threads read the same addresses,
// so that a load takes one cycle and not two. The sums are joined with shuffles, which need no barrier.
#pragma once

#include "kernels/qr/constants.cuh"

namespace gcmap::kernels {

constexpr int kHalfWarpRows = kShape.half_warp_rows();

// An element of the upper triangle of a matrix with `side` rows. The elements are numbered row by row.
struct TriangleIndex {
  int row = 0;
  int column;

  GCMAP_INLINE TriangleIndex(int number, int side) : column(number) {
    while (column >= side) column -= side - ++row;
  }
};

// The index in the block of this warp's first half, and of this thread's own half warp.
GCMAP_INLINE int first_half_of_warp() { return 2 * warp_in_block(); }
GCMAP_INLINE int half_warp_in_block() { return threadIdx.x / qr::Shape::kHalfWarp; }

class DotProducts {
 public:
  // Adds the products of the kHalfWarpRows rows from `left` on with those from `right` on, over a multiple of 4
  // columns.
  GCMAP_INLINE void add(const double* left, const double* right, int pitch, int columns) {
    left += first_row() * pitch + dot_lane();
    right += first_column() * pitch + dot_lane();
#pragma unroll 4
    for (int c = 0; c < columns; c += qr::kDotLanes) {
      double of_left[kRows];
      double of_right[kRows];
      GCMAP_FOR (i, kRows) {
        of_left[i] = left[i * pitch + c];
        of_right[i] = right[i * pitch + c];
      }
      GCMAP_FOR (i, kRows)
        GCMAP_FOR (j, kRows) sums_[i][j] += of_left[i] * of_right[j];
    }
  }

  // Writes the half warp's part, if it `is_wanted`. The whole warp must call this.
  GCMAP_INLINE void write(double* part, int pitch, bool is_wanted) const {
    GCMAP_FOR (i, kRows) {
      GCMAP_FOR (j, kRows) {
        double sum = sums_[i][j];
        sum += __shfl_xor_sync(kWholeWarp, sum, 8);
        sum += __shfl_xor_sync(kWholeWarp, sum, 4);
        if (is_wanted && dot_lane() == (i * kRows + j) % qr::kDotLanes)
          part[(first_row() + i) * pitch + first_column() + j] = sum;
      }
    }
  }

 private:
  static constexpr int kRows = kShape.thread_rows();

  GCMAP_INLINE static int first_row() { return threadIdx.x % 2 * kRows; }
  GCMAP_INLINE static int first_column() { return threadIdx.x / 2 % 2 * kRows; }
  GCMAP_INLINE static int dot_lane() { return threadIdx.x / 4 % qr::kDotLanes; }

  double sums_[kRows][kRows] = {};
};

}  // namespace gcmap::kernels
