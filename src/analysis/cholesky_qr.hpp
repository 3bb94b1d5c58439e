// Cholesky QR, which orthonormalises the rows of a matrix V: compute the Gram matrix G = V V^T, factorise it as L L^T,
// and replace V by L^-1 V. Only the Gram matrix needs communication between ranks.
//
// Every sum has a fixed order, so the bits of the result do not depend on the number of threads or ranks, or on the
// SIMD width of the CPU.
#pragma once

#include <span>
#include <vector>

#include "comm/workers.hpp"

namespace gcmap::analysis {

// The loops work on whole blocks of kRowBlock rows and whole strips of kStrip columns. The padding must hold zeros.
constexpr u64 kRowBlock = 4;
constexpr u64 kLanes = 4;  // the number of partial sums in a dot product
constexpr u64 kStrip = 32;

constexpr u64 round_up(u64 count, u64 unit) { return divide_up(count, unit) * unit; }
// The stride is an odd number of strips, so that the elements of a column do not all map to the same few cache sets.
constexpr u64 stride_for(u64 columns) { return (divide_up(columns, kStrip) | 1) * kStrip; }

struct Rows {
  double* data = nullptr;
  u64 count = 0;
  u64 stride = 0;

  double* operator[](u64 row) const { return data + row * stride; }
};

// A matrix that is initialised to zero. Its rows are aligned to cache lines, so that no SIMD load crosses a line.
class Matrix {
 public:
  Matrix() = default;
  Matrix(u64 rows, u64 columns) : stride_(stride_for(columns)), strips_(rows * stride_ / kStrip) {}

  [[nodiscard]] Rows rows(u64 first, u64 count) {
    return {reinterpret_cast<double*>(strips_.data()) + first * stride_, count, stride_};
  }

 private:
  struct alignas(64) Strip {
    double values[kStrip];
  };

  u64 stride_ = 0;
  std::vector<Strip> strips_;
};

// The columns of a row that enter its dot products. Each part is padded to a multiple of kLanes.
struct Columns {
  u64 variables = 0;  // the row starts with this many parts of `maps` columns, for this rank's own maps
  u64 maps = 0;
  u64 common = 0;  // it ends with this many columns that are the same on every rank

  [[nodiscard]] u64 first_of(u64 variable) const { return variable * round_up(maps, kLanes); }
  [[nodiscard]] u64 first_common() const { return first_of(variables); }
  [[nodiscard]] u64 end() const { return first_common() + round_up(common, kLanes); }
};

// Returns the upper triangle of the Gram matrix: the dot products of row i with each row j >= i. Collective if
// `workers` has a world.
Matrix gram_matrix(Rows rows, Columns columns, const comm::Partition& partition, const comm::Workers& workers);

// A lower triangular matrix L for which L L^T approximates a Gram matrix.
class Cholesky {
 public:
  // A pivot that is smaller than this, relative to the row's squared length, is dominated by rounding error, and is
  // raised to this value. L is then inaccurate but still invertible.
  static constexpr double kMinIndependence = 0x1p-42;

  Cholesky(Matrix gram, u64 size, int threads);

  // For each row, the fraction of its squared length that is orthogonal to the rows before it, or 0 for a row of zeros.
  [[nodiscard]] std::span<const double> independence() const { return independence_; }
  [[nodiscard]] std::span<const double> inverse_diagonal() const { return inverse_diagonal_; }

  // Multiplies the first `columns` columns by the inverse of L, which makes the rows orthonormal if L is exact.
  void solve(Rows rows, u64 columns) const;

 private:
  double take_pivot(u64 row, double square, double pivot);

  u64 size_;
  int threads_;
  std::vector<double> lower_;  // [row][column], without the diagonal
  std::vector<double> inverse_diagonal_;
  std::vector<double> independence_;
};

}  // namespace gcmap::analysis
