#include "analysis/cholesky_qr.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/parallel.hpp"
#include "comm/subtree_exchange.hpp"

#ifdef __x86_64__
#define GCMAP_ALSO_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define GCMAP_ALSO_AVX2
#endif

namespace gcmap::analysis {
namespace {

using Lanes = double __attribute__((vector_size(kLanes * sizeof(double)), aligned(sizeof(double)), may_alias));

constexpr u64 kBand = 64;  // the Gram matrix is reduced over tiles and ranks this many rows at a time

// `work` is a number of multiplications. Below the threshold, starting threads costs more time than it saves.
int threads_for(u64 work, int threads) { return work >= 1UL << 17 ? threads : 1; }

// `count` runs of `length` consecutive columns. The first run starts at `first`, and each further one `step` later.
struct Runs {
  u64 first, length, count, step;
};

// Computes the dot products, over the columns in `runs`, of each row i of `band` with the kRowBlock rows from j on. The
// product with row j + k goes to out[(i - band.begin) * width + k].
GCMAP_ALSO_AVX2 void multiply_block(Rows rows, Range band, u64 j, Runs runs, double* out, u64 width) {
  for (u64 i = band.begin; i < std::min(band.end, j + kRowBlock); i += 2) {
    Lanes sums[2][kRowBlock] = {};
    for (u64 run = 0; run < runs.count; ++run) {
      const u64 first = runs.first + run * runs.step;
      for (u64 c = first; c < first + runs.length; c += kLanes) {
#pragma GCC unroll 8
        for (u64 k = 0; k < 2 * kRowBlock; ++k) {
          sums[k % 2][k / 2] += *reinterpret_cast<const Lanes*>(rows[i + k % 2] + c) *
                                *reinterpret_cast<const Lanes*>(rows[j + k / 2] + c);
        }
      }
    }
#pragma GCC unroll 8
    for (u64 k = 0; k < 2 * kRowBlock; ++k) {
      const Lanes& sum = sums[k % 2][k / 2];
      out[(i + k % 2 - band.begin) * width + k / 2] = (sum[0] + sum[2]) + (sum[1] + sum[3]);
    }
  }
}

// For the kStrip columns from `column` on: row = (row - the weighted sum of the earlier rows) * factor.
GCMAP_ALSO_AVX2 void eliminate(Rows rows, u64 row, u64 column, const double* weights, double factor) {
  constexpr u64 kCount = kStrip / kLanes;
  Lanes sums[kCount] = {};
  for (u64 earlier = 0; earlier < row; ++earlier) {
    const auto* strip = reinterpret_cast<const Lanes*>(rows[earlier] + column);
#pragma GCC unroll 8
    for (u64 k = 0; k < kCount; ++k) sums[k] += weights[earlier] * strip[k];
  }
  auto* strip = reinterpret_cast<Lanes*>(rows[row] + column);
#pragma GCC unroll 8
  for (u64 k = 0; k < kCount; ++k) strip[k] = (strip[k] - sums[k]) * factor;
}

// Adds rows pairwise, level by level as in a binary tree, until the first of every `group` rows holds their sum.
void fold(Rows parts, u64 group) {
  for (u64 distance = 1; distance < std::min(group, parts.count); distance *= 2) {
    for (u64 part = 0; part + distance < parts.count; part += 2 * distance) {
      std::transform(parts[part], parts[part + 1], parts[part + distance], parts[part], std::plus());
    }
  }
}

// Sums the rows of `tiles` over all tiles of all ranks, in the order of the reduction tree.
std::vector<double> sum_tiles(Rows tiles, const comm::Partition& partition, const comm::Workers& workers) {
  fold(tiles, partition.tiles_per_subtree());
  if (!workers.world) return {tiles[0], tiles[1]};
  std::vector<double> own;
  for (u64 tile = 0; tile < tiles.count; tile += partition.tiles_per_subtree())
    own.insert(own.end(), tiles[tile], tiles[tile + 1]);
  return comm::reduce_across_ranks(*workers.world, partition, own, std::vector(tiles.stride, Combine::sum));
}

}  // namespace

Matrix gram_matrix(Rows rows, Columns columns, const comm::Partition& partition, const comm::Workers& workers) {
  const u64 size = round_up(rows.count, kRowBlock);
  const u64 tiles = divide_up(columns.maps, kTile);
  const auto runs_of = [&](u64 tile) -> Runs {
    if (tile == tiles) return {columns.first_common(), round_up(columns.common, kLanes), 1, 0};
    const u64 length = std::min<u64>(kTile, round_up(columns.maps, kLanes) - tile * kTile);
    return {tile * kTile, length, columns.variables, columns.first_of(1)};
  };

  Matrix gram(size, rows.count);
  const Rows products = gram.rows(0, size);
  for (u64 begin = 0; begin < size; begin += kBand) {
    const Range band{begin, std::min(size, begin + kBand)};
    const u64 width = size - begin;
    std::vector<double> storage((tiles + 1) * band.size() * width);
    const Rows parts{storage.data(), tiles, band.size() * width};  // an extra row holds the part of the common columns
    const u64 blocks = width / kRowBlock;
    parallel_for(threads_for(parts.stride * columns.end(), workers.threads), (tiles + 1) * blocks, [&](u64 task) {
      const u64 tile = task / blocks;
      const u64 j = task % blocks * kRowBlock;
      multiply_block(rows, band, begin + j, runs_of(tile), parts[tile] + j, width);
    });
    const std::vector<double> sums = sum_tiles(parts, partition, workers);
    for (u64 i = 0; i < band.size(); ++i) {
      for (u64 j = i; begin + j < rows.count; ++j)
        products[begin + i][begin + j] = sums[i * width + j] + parts[tiles][i * width + j];
    }
  }
  return gram;
}

// A blocked Cholesky factorisation, which overwrites the rows of the Gram matrix with those of L^T, kStrip rows at a
// time. The block on the diagonal is computed first, and then the blocks to its right in parallel.
Cholesky::Cholesky(Matrix gram, u64 size, int threads)
    : size_(size), threads_(threads), lower_(size * size), inverse_diagonal_(size), independence_(size) {
  const Rows upper = gram.rows(0, size);
  std::vector<double> factors(size);
  const auto keep = [&](u64 row, u64 strip) {
    for (u64 j = std::max(strip, row + 1); j < std::min(size, strip + kStrip); ++j)
      lower_[j * size + row] = upper[row][j] *= factors[row];
  };
  for (u64 begin = 0; begin < size; begin += kStrip) {
    const u64 end = std::min(size, begin + kStrip);
    for (u64 row = begin; row < end; ++row) {
      const double square = upper[row][row];
      eliminate(upper, row, begin, &lower_[row * size], 1.0);
      factors[row] = take_pivot(row, square, upper[row][row]);
      keep(row, begin);
    }
    parallel_for(threads_for(kStrip * end * (size - end), threads), divide_up(size - end, kStrip), [&](u64 later) {
      const u64 strip = end + later * kStrip;
      for (u64 row = begin; row < end; ++row) {
        eliminate(upper, row, strip, &lower_[row * size], 1.0);
        keep(row, strip);
      }
    });
  }
}

// Returns the factor by which the rest of the row is scaled. It is 0 if the pivot is only rounding error, so that the
// row is not subtracted from later rows.
double Cholesky::take_pivot(u64 row, double square, double pivot) {
  independence_[row] = square > 0 ? std::max(kMinIndependence, pivot / square) : 0.0;
  inverse_diagonal_[row] = square > 0 ? 1 / (std::sqrt(independence_[row]) * std::sqrt(square)) : 1.0;
  return independence_[row] > kMinIndependence ? inverse_diagonal_[row] : 0.0;
}

void Cholesky::solve(Rows rows, u64 columns) const {
  parallel_for(threads_for(size_ * size_ * columns, threads_), divide_up(columns, kStrip), [&](u64 strip) {
    for (u64 row = 0; row < size_; ++row)
      eliminate(rows, row, strip * kStrip, &lower_[row * size_], inverse_diagonal_[row]);
  });
}

}  // namespace gcmap::analysis
