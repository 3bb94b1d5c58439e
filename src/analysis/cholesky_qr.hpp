// The linear algebra of Cholesky QR, on vectors held as rows.
//
// Every sum has a fixed order, so the bits depend on neither threads, ranks nor the width of the CPU's vectors.
#pragma once

#include <span>
#include <vector>

#include "comm/workers.hpp"

namespace gcmap::analysis {

// The kernels work on whole blocks of rows and strips of columns. What pads them holds zeros.
constexpr u64 kRowBlock = 4;
constexpr u64 kLanes = 4;  // running sums in a dot product
constexpr u64 kStrip = 32;

constexpr u64 round_up(u64 count, u64 unit) { return divide_up(count, unit) * unit; }
// An odd number of strips, so that a column spreads over the whole cache.
constexpr u64 stride_for(u64 columns) { return (divide_up(columns, kStrip) | 1) * kStrip; }

struct Rows {
  double* data = nullptr;
  u64 count = 0;
  u64 stride = 0;

  double* operator[](u64 row) const { return data + row * stride; }
};

// Zeros whose rows begin on cache lines, so that no load of a vector spans two.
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

// Which columns of a row count towards its length. Each part is padded to whole lanes.
struct Columns {
  u64 variables = 0;  // first come this many parts of `maps` columns, which each rank has for itself
  u64 maps = 0;
  u64 common = 0;  // then these, which are the same on every rank

  [[nodiscard]] u64 first_of(u64 variable) const { return variable * round_up(maps, kLanes); }
  [[nodiscard]] u64 first_common() const { return first_of(variables); }
  [[nodiscard]] u64 end() const { return first_common() + round_up(common, kLanes); }
};

// The dot products of row i with row j >= i. Collective if the team has a world.
Matrix gram_matrix(Rows rows, Columns columns, const comm::Partition& partition, const comm::Workers& workers);

// A triangular L with L L^T close to a Gram matrix.
class Cholesky {
 public:
  // Rounding leaves nothing of a smaller pivot, so this stands in for it. L is then rough, and still invertible.
  static constexpr double kLeastIndependence = 0x1p-42;

  Cholesky(Matrix gram, u64 size, int threads);

  // The share of a row's squared length that lies outside the span of the rows before it; 0 for a row of zeros.
  [[nodiscard]] std::span<const double> independence() const { return independence_; }
  [[nodiscard]] std::span<const double> inverse_diagonal() const { return inverse_diagonal_; }

  // Multiplies the first `columns` by the inverse of L, which makes the rows orthonormal if L is exact.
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
