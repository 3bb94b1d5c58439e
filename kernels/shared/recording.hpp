// When records are due, and into which bin a value counts.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap {

// The times first, first + every, ...: `count` of them, each a row of a dataset.
struct Schedule {
  u64 first = 0;
  u64 every = 1;
  u64 count = 0;

  [[nodiscard]] GCMAP_INLINE u64 time(u64 row) const { return first + row * every; }
  [[nodiscard]] GCMAP_INLINE u64 rows_before(u64 t) const {
    const u64 rows = t <= first ? 0 : divide_up(t - first, every);
    return rows < count ? rows : count;
  }
  // The part that lies in begin <= t < end.
  [[nodiscard]] GCMAP_INLINE Schedule between(u64 begin, u64 end) const {
    return {time(rows_before(begin)), every, rows_before(end) - rows_before(begin)};
  }
};

// Equal bins over [from, to], with the edges of numpy.histogram. A bin includes its lower edge, and the last one its
// upper edge too.
struct Bins {
  double from = 0;
  double to = 1;
  int count = 1;

  [[nodiscard]] GCMAP_INLINE double lower_edge(int bin) const { return bin * ((to - from) / count) + from; }

  // -1 for a value outside, or NaN.
  [[nodiscard]] GCMAP_INLINE int of(double value) const {
    if (!(value >= from && value <= to)) return -1;
    // Rounding can put this guess one off for a value at an edge.
    const double guess = (value - from) * (count / (to - from));
    const int bin = guess < count ? int(guess) : count - 1;
    if (value < lower_edge(bin)) return bin - 1;
    return bin + 1 < count && value >= lower_edge(bin + 1) ? bin + 1 : bin;
  }
};

}  // namespace gcmap
