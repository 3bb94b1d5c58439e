// The bins of a histogram.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap {

// Equal bins over [from, to], with the edges of numpy.histogram. A bin includes its lower edge, and the last one its
// upper edge too.
struct Bins {
  double from = 0;
  double to = 1;
  int count = 1;

  [[nodiscard]] GCMAP_INLINE double lower_edge(int bin) const { return bin * ((to - from) / count) + from; }

  // The bin of `value`, or -1 if it is outside [from, to] or NaN.
  [[nodiscard]] GCMAP_INLINE int of(double value) const {
    if (!(value >= from && value <= to)) return -1;
    // For a value at an edge, rounding can make this guess wrong by one bin.
    const double guess = (value - from) * (count / (to - from));
    const int bin = guess < count ? int(guess) : count - 1;
    if (value < lower_edge(bin)) return bin - 1;
    return bin + 1 < count && value >= lower_edge(bin + 1) ? bin + 1 : bin;
  }
};

}  // namespace gcmap
