// Counts the groups that gaps separate in a sorted stream of values, of which each rank may see a stretch.
#pragma once

#include <span>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace gcmap::analysis {

// Keys order as their values do, and differ if any bit does.
inline u64 key_of(double value) {
  const u64 bits = ieee::to_bits(value);
  return i64(bits) < 0 ? ~bits : bits | 1UL << 63;
}
inline double value_of(u64 key) { return ieee::from_bits(i64(key) < 0 ? key ^ 1UL << 63 : ~key); }

class GapCounter {
 public:
  GapCounter(std::span<const double> tolerances, u64 largest);

  void clear();
  void add(u64 key, u64 count);  // no key below the last

  // A stretch travels as words, and joins the counter of all that lies below it.
  [[nodiscard]] std::vector<u64> serialise() const;
  void append(std::span<const u64> words);

  [[nodiscard]] u64 distinct_keys() const { return distinct_; }
  // Ends the stream. `counts` is [tolerance], and `sizes` [tolerance][largest] with zeros in it.
  void finish(i64* counts, i64* sizes);

 private:
  // The first and the last group may go on in another stretch.
  struct Tally {
    double tolerance = 0;
    u64 gaps = 0;
    u64 first = 0;  // its size, once a gap has ended it
    u64 last = 0;
    std::vector<u64> inner;  // the largest sizes between those, as a heap with the least on top
  };

  void end_cluster(Tally& tally) const;
  void keep_if_large(Tally& tally, u64 size) const;

  u64 largest_;
  u64 distinct_ = 0;
  u64 first_key_ = 0;
  u64 last_key_ = 0;
  std::vector<Tally> tallies_;
};

}  // namespace gcmap::analysis
