#include "cpu/window_routines.hpp"

#include <algorithm>

#include "cpu/multiversion.hpp"

namespace gcmap::cpu {
namespace {

// Each round goes over the whole tile. A row's last sums are then long written when the next round reads them at
// another alignment, which the processor could not take from its store buffer.
template <int kDistance>
GCMAP_INLINE void add_earlier(const double* from, double* to, u64 rows) {
  for (u64 first = 0; first < rows * kScannedRow; first += kScannedRow) {
#pragma omp simd
    for (int k = 0; k < kScannedRow; ++k) {
      const double earlier = from[i64(first) + k - kDistance];
      to[first + k] = from[first + k] + (k < kDistance ? 0.0 : earlier);
    }
  }
}

// Adding 0 can change only the sign of a zero, and the last addition makes every zero positive anyway.
GCMAP_INLINE void scan_rows_of_tile(double* values, u64 rows) {
  // The rounds read up to half a row before these.
  alignas(64) double buffers[2][kScannedRow + kTile];
  std::fill_n(buffers[0], kScannedRow, 0.0);
  std::fill_n(buffers[1], kScannedRow, 0.0);
  double* one = buffers[0] + kScannedRow;
  double* other = buffers[1] + kScannedRow;
  std::copy_n(values, rows * kScannedRow, one);
  add_earlier<1>(one, other, rows);
  add_earlier<2>(other, one, rows);
  add_earlier<4>(one, other, rows);
  add_earlier<8>(other, one, rows);
  add_earlier<16>(one, other, rows);
  double before = 0;
  for (u64 first = 0; first < rows * kScannedRow; first += kScannedRow) {
#pragma omp simd
    for (int k = 0; k < kScannedRow; ++k) values[first + k] = before + other[first + k];
    before += other[first + kScannedRow - 1];
  }
}

GCMAP_INLINE void means_of_run(const WindowRun& run, double* means) {
  const WindowRun own = run;
#pragma omp simd
  for (i64 k = 0; k < own.count; ++k) means[k] = window_mean(own.running[0][k], own.running[1][k], own.tiles, own.size);
}

}  // namespace

WindowRoutines::WindowRoutines(VectorWidth width)
    : scan_rows(compiled_for<scan_rows_of_tile>(width)), compute_means(compiled_for<means_of_run>(width)) {}

}  // namespace gcmap::cpu
