#include "cpu/cholesky_qr.hpp"

#include <algorithm>

#include "engine/parallel_for.hpp"

#ifdef __x86_64__
#define GCMAP_ALSO_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define GCMAP_ALSO_AVX2
#endif

namespace gcmap::cpu {
namespace {

using qr::kDotLanes;
using DotLanes = double __attribute__((vector_size(kDotLanes * sizeof(double)), aligned(sizeof(double)), may_alias));

constexpr u64 kRowBlock = 4;  // the dot products of two rows with this many others fill the registers
constexpr u64 kStrip = 32;    // and so do the sums of this many columns in `eliminate`

// Computes the dot products, over `columns` of all `parts`, of each row i of `band` with the kRowBlock rows from j on.
// The product with row j + k goes to out[i - band.begin][k]. The last of the `count` rows stands in for any beyond it.
GCMAP_ALSO_AVX2 void multiply_block(std::span<const Rows> parts, Range columns, u64 count, Range band, u64 j,
                                    Rows out) {
  for (u64 i = band.begin; i < std::min({band.end, j + kRowBlock, count}); i += 2) {
    DotLanes sums[2][kRowBlock] = {};
    for (const Rows& rows : parts) {
      const auto lanes_of = [&](u64 row, u64 c) {
        return reinterpret_cast<const DotLanes*>(rows[std::min(row, count - 1)] + c);
      };
      for (u64 c = columns.begin; c < columns.end; c += kDotLanes) {
#pragma GCC unroll 8
        for (u64 k = 0; k < 2 * kRowBlock; ++k) sums[k % 2][k / 2] += *lanes_of(i + k % 2, c) * *lanes_of(j + k / 2, c);
      }
    }
#pragma GCC unroll 8
    for (u64 k = 0; k < 2 * kRowBlock; ++k) {
      const DotLanes& sum = sums[k % 2][k / 2];
      out[i + k % 2 - band.begin][k / 2] = (sum[0] + sum[2]) + (sum[1] + sum[3]);
    }
  }
}

template <u64 kColumns>
GCMAP_INLINE void eliminate_columns(Rows rows, u64 row, u64 column, const double* weights, double factor) {
  constexpr u64 kCount = kColumns / kDotLanes;
  DotLanes sums[kCount] = {};
  for (u64 earlier = 0; earlier < row; ++earlier) {
    const auto* strip = reinterpret_cast<const DotLanes*>(rows[earlier] + column);
#pragma GCC unroll 8
    for (u64 k = 0; k < kCount; ++k) sums[k] += weights[earlier] * strip[k];
  }
  auto* strip = reinterpret_cast<DotLanes*>(rows[row] + column);
#pragma GCC unroll 8
  for (u64 k = 0; k < kCount; ++k) strip[k] = (strip[k] - sums[k]) * factor;
}

// For a strip of at most kStrip columns: row = (row - the weighted sum of the earlier rows) * factor.
GCMAP_ALSO_AVX2 void eliminate(Rows rows, u64 row, Range strip, const double* weights, double factor) {
  if (strip.size() > kStrip - kDotLanes) return eliminate_columns<kStrip>(rows, row, strip.begin, weights, factor);
  for (u64 c = strip.begin; c < strip.end; c += kDotLanes) eliminate_columns<kDotLanes>(rows, row, c, weights, factor);
}

Range strip_from(u64 begin, u64 columns) { return {begin, std::min(columns, begin + kStrip)}; }

}  // namespace

// The stride is an odd number of strips, so that the elements of a column do not all map to the same few cache sets.
CholeskyQr::CholeskyQr(u64 most_rows, comm::Sections sections, comm::Workers workers)
    : sections_(std::move(sections)),
      workers_(std::move(workers)),
      stride_((divide_up(most_rows, kStrip) | 1) * kStrip),
      upper_(most_rows * stride_),
      lower_(most_rows * stride_),
      pivots_(most_rows) {}

// Below the threshold, waking threads costs more time than it saves.
int CholeskyQr::threads_for(u64 multiplications) const { return multiplications >= 1UL << 17 ? workers_.threads : 1; }

void CholeskyQr::compute_gram(const VectorRows& vectors) {
  const u64 size = round_up(vectors.count, kRowBlock);
  const u64 tiles = divide_up(vectors.maps, kTile);
  const bool has_delays = vectors.delayed_columns > 0;
  const Rows gram{upper_.data(), stride_};
  for (u64 begin = 0; begin < size; begin += qr::kGramRowsAtOnce) {
    const Range band{begin, std::min(size, begin + qr::kGramRowsAtOnce)};
    const u64 width = size - begin;
    const u64 blocks = width / kRowBlock;
    tile_parts_.resize(std::max(tile_parts_.size(), (tiles + 1) * band.size() * width));
    const Rows parts{tile_parts_.data(), band.size() * width};  // the row after the tiles is for the delayed fields
    const u64 columns = vectors.variables.size() * vectors.maps + vectors.delayed_columns;
    engine::parallel_for(threads_for(parts.stride * columns), (tiles + (has_delays ? 1 : 0)) * blocks, [&](u64 task) {
      const u64 tile = task / blocks;
      const u64 j = task % blocks * kRowBlock;
      const bool is_of_maps = tile < tiles;
      multiply_block(is_of_maps ? std::span(vectors.variables) : std::span(&vectors.fields, 1),
                     is_of_maps ? Range{tile * kTile, std::min(vectors.maps, (tile + 1) * kTile)}
                                : Range{0, vectors.delayed_columns},
                     vectors.count, band, begin + j, {parts[tile] + j, width});
    });
    const std::span<const double> sums = sum_tiles(parts, sections_, workers_, sums_);
    for (u64 i = 0; i < band.size(); ++i) {
      for (u64 j = i; begin + j < vectors.count; ++j)
        gram[begin + i][begin + j] = sums[i * width + j] + (has_delays ? parts[tiles][i * width + j] : 0.0);
    }
  }
}

// A blocked Cholesky factorisation, which overwrites the rows of the Gram matrix with those of U, kStrip rows at a
// time. The block on the diagonal is computed first, and then the blocks to its right in parallel.
std::span<const qr::Pivot> CholeskyQr::factorise(const VectorRows& vectors) {
  compute_gram(vectors);
  const u64 size = vectors.count;
  const Rows upper{upper_.data(), stride_};
  const Rows lower{lower_.data(), stride_};
  const auto scale = [&](u64 row, Range strip) {
    for (u64 j = std::max(strip.begin, row + 1); j < strip.end; ++j)
      lower[j][row] = upper[row][j] *= pivots_[row].factor();
  };
  for (u64 begin = 0; begin < size; begin += kStrip) {
    const Range panel = strip_from(begin, size);
    for (u64 row = panel.begin; row < panel.end; ++row) {
      const qr::SquaredLength square(upper[row][row]);
      eliminate(upper, row, panel, lower[row], 1.0);
      pivots_[row] = square.pivot(upper[row][row]);
      scale(row, panel);
    }
    const u64 rest = size - panel.end;
    engine::parallel_for(threads_for(kStrip * panel.end * rest), divide_up(rest, kStrip), [&](u64 later) {
      const Range strip = strip_from(panel.end + later * kStrip, size);
      for (u64 row = panel.begin; row < panel.end; ++row) {
        eliminate(upper, row, strip, lower[row], 1.0);
        scale(row, strip);
      }
    });
  }
  return std::span(pivots_).first(size);
}

void CholeskyQr::solve(const VectorRows& vectors) const {
  const auto solve_part = [&](Rows rows, u64 columns) {
    engine::parallel_for(
        threads_for(vectors.count * vectors.count * columns), divide_up(columns, kStrip), [&](u64 strip) {
          for (u64 row = 0; row < vectors.count; ++row)
            eliminate(rows, row, strip_from(strip * kStrip, columns), &lower_[row * stride_], pivots_[row].inverse);
        });
  };
  for (const Rows& rows : vectors.variables) solve_part(rows, vectors.maps);
  solve_part(vectors.fields, vectors.field_columns);
}

}  // namespace gcmap::cpu
