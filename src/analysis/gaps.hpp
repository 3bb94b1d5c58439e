// Counts the clusters in a sorted stream of values: a gap wider than the tolerance starts a new cluster. Each rank may
// count one segment of the stream, and the segments are then joined.
#pragma once

#include <span>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace gcmap::analysis {

// Maps a double to an integer key with the same order. Values that differ in any bit, such as -0 and +0, have different
// keys.
inline u64 key_of(double value) {
  const u64 bits = ieee::to_bits(value);
  return i64(bits) < 0 ? ~bits : bits | 1UL << 63;
}
inline double value_of(u64 key) { return ieee::from_bits(i64(key) < 0 ? key ^ 1UL << 63 : ~key); }

class GapCounter {
 public:
  GapCounter(std::span<const double> tolerances, u64 largest);

  void clear();
  void add(u64 key, u64 count);  // keys must be added in ascending order

  // `serialise` encodes this counter's segment for sending to other ranks. `append` adds such a segment, whose keys
  // must all be above those that this counter has seen.
  [[nodiscard]] std::vector<u64> serialise() const;
  void append(std::span<const u64> words);

  [[nodiscard]] u64 distinct_keys() const { return distinct_; }
  // Ends the stream, and writes the number of clusters to counts[tolerance] and the largest sizes, in descending order,
  // to sizes[tolerance][largest]. The caller must have filled `sizes` with zeros.
  void finish(i64* counts, i64* sizes);

 private:
  // The counts for one tolerance. The first and the last cluster are kept apart, because they may continue in another
  // segment.
  struct RunningCount {
    double tolerance = 0;
    u64 gaps = 0;
    u64 first = 0;           // the size of the first cluster, once a gap has ended it
    u64 last = 0;            // the size of the last cluster so far
    std::vector<u64> inner;  // a min-heap of the largest sizes of the clusters between those two
  };

  void end_cluster(RunningCount& running) const;
  void keep_if_large(RunningCount& running, u64 size) const;

  u64 largest_;
  u64 distinct_ = 0;
  u64 first_key_ = 0;
  u64 last_key_ = 0;
  std::vector<RunningCount> counts_;
};

}  // namespace gcmap::analysis
