// Counts the clusters in a sorted stream of values: a gap wider than the tolerance starts a new cluster. Each rank may
// count one segment of the stream, and the segments are then joined.
#pragma once

#include <span>
#include <vector>

#include "engine/state_sorter.hpp"

namespace gcmap::analysis {

class GapCounter {
 public:
  explicit GapCounter(const engine::ClusterRequest& request);

  void clear();
  void add(u64 key, u64 count);  // keys must be added in ascending order

  // The summary of this counter's segment, as engine/state_sorter.hpp defines it. It is empty if nothing was added.
  [[nodiscard]] std::vector<u64> summary() const;
  // Adds any number of summaries, of the segments that follow what this counter has seen.
  void append(std::span<const u64> summaries);
  // Gives every rank the counts of all ranks' segments, which must ascend with the rank. Collective.
  void join_ranks(const comm::World& world);

  [[nodiscard]] u64 distinct() const { return distinct_; }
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
    std::vector<u64> inner;  // sizes of the clusters between those two, including the largest ones
    u64 too_small = 0;       // a size up to this cannot be among the largest
  };

  void step_to(u64 key);
  void end_cluster(RunningCount& running) const;
  void keep_if_large(RunningCount& running, u64 size) const;

  u64 largest_;
  double period_;
  bool is_empty_ = true;
  u64 distinct_ = 0;
  u64 first_key_ = 0;
  u64 last_key_ = 0;
  std::vector<RunningCount> counts_;
};

}  // namespace gcmap::analysis
