// The bins of a histogram, and where its counts go.
#pragma once

#include "kernels/shared/schedule.hpp"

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

// Gives the same bins as `Bins::of`, but mostly with one multiplication and one addition. A value that is in no bin
// gets the number of bins.
//
// The position of a value is its distance from `from`, in bins. Adding 2^20 to it gives a double whose upper 32 bits
// hold the bin, and whose lower 32 bits hold the fraction of a bin. The rounding errors of the position and of the
// edges are together below a margin, which is added too. So this guess is never too low, and it can be too high by one
// only if the fraction is below twice the margin.
class BinFinder {
 public:
  static constexpr u32 kMaxBins = 1 << 20;

  GCMAP_INLINE explicit BinFinder(const Bins& bins) : bins_(bins), scale_(bins.count / (bins.to - bins.from)) {
    const double largest = ieee::abs(bins.from) > ieee::abs(bins.to) ? ieee::abs(bins.from) : ieee::abs(bins.to);
    const double margin = largest * scale_ * 0x1p-48 + 0x1p-29;
    offset_ = (kOrigin + margin) - bins.from * scale_;
    doubtful_ = margin < 0.25 ? u32(2 * margin * 0x1p32) : kAllDoubtful;
  }

  // Guesses the value's bin, and lowers `least_fraction` to its fraction.
  [[nodiscard]] GCMAP_INLINE u32 guess(double value, u32& least_fraction) const {
    const u64 position = ieee::to_bits(value * scale_ + offset_);
    least_fraction = least(least_fraction, u32(position));
    return least(u32(position >> 32) - u32(ieee::to_bits(kOrigin) >> 32), bins_.count);
  }
  // Whether all the guesses that were made with `least_fraction` are right. If not, they must be corrected.
  [[nodiscard]] GCMAP_INLINE bool is_certain(u32 least_fraction) const { return least_fraction > doubtful_; }

  [[nodiscard]] GCMAP_INLINE u32 corrected(double value, u32 guessed) const {
    if (doubtful_ == kAllDoubtful) return least(u32(bins_.of(value)), bins_.count);
    const u32 bin = least(guessed - (value < bins_.lower_edge(int(guessed)) ? 1 : 0), bins_.count - 1);
    return (value >= bins_.from) & (value <= bins_.to) ? bin : bins_.count;
  }

 private:
  static constexpr double kOrigin = kMaxBins;
  static constexpr u32 kAllDoubtful = ~0U;  // for bins that are only a few doubles wide

  GCMAP_INLINE static u32 least(u32 a, u32 b) { return a < b ? a : b; }

  Bins bins_;
  double scale_;
  double offset_;
  u32 doubtful_;  // the largest fraction for which a guess may be wrong
};

// When one histogram is due within a chunk, and the counts that an engine then adds to.
struct HistogramTarget {
  Schedule due;
  u64* counts = nullptr;
  u64 system_stride = 0;
  u64 row_stride = 0;  // 0 for a histogram without a series, which adds all its steps to the same counts

  [[nodiscard]] GCMAP_INLINE u64* counts_of(u64 system, u64 row) const {
    return counts + system * system_stride + row * row_stride;
  }
};

}  // namespace gcmap
