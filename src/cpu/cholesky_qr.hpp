// The matrix arithmetic of one iteration of Cholesky QR, on the CPU. kernels/shared/qr.hpp describes the method and
// the order of its sums.
#pragma once

#include <span>
#include <vector>

#include "cpu/tile_sums.hpp"
#include "kernels/shared/qr.hpp"

namespace gcmap::cpu {

// The rows of a matrix whose columns are in several places. Each part is padded with zeros to a multiple of
// qr::kDotLanes columns.
struct VectorRows {
  u64 count = 0;
  std::vector<Rows> variables;  // each with a column for each of this rank's maps
  u64 maps = 0;
  Rows fields;  // the field columns (see kernels/shared/tangent_fields.hpp), which are the same on every rank
  u64 delayed_columns = 0;
  u64 field_columns = 0;
};

// It keeps its buffers from one call to the next, because allocating them would take longer than decomposing a small
// system.
class CholeskyQr {
 public:
  CholeskyQr(u64 most_rows, comm::Sections sections, comm::Workers workers);

  // Computes the Gram matrix and its Cholesky factor, and returns the pivot of each row. Collective if the workers have
  // a world.
  std::span<const qr::Pivot> factorise(const VectorRows& vectors);
  // Applies the inverse of that factor, which makes the rows orthonormal if the factor is exact.
  void solve(const VectorRows& vectors) const;

 private:
  void compute_gram(const VectorRows& vectors);
  [[nodiscard]] int threads_for(u64 multiplications) const;

  comm::Sections sections_;
  comm::Workers workers_;
  u64 stride_;
  std::vector<double> tile_parts_;  // [tile][row of a band][column]
  std::vector<double> sums_;        // for `sum_tiles`
  std::vector<double> upper_;       // [row][column]: the Gram matrix, and then its factor U
  std::vector<double> lower_;       // the transpose of U, without the diagonal
  std::vector<qr::Pivot> pivots_;
};

}  // namespace gcmap::cpu
