// The interface through which an engine sorts its maps where they are stored, so that clusters can be found without
// copying the state to the host.
#pragma once

#include <span>
#include <vector>

#include "comm/workers.hpp"

namespace gcmap::engine {

// The maps are sorted by their rows: the keys (see sort_key.hpp) of their values in `arrays`, compared in that order.
// A gap in the first array that is wider than the tolerance ends a cluster.
struct ClusterRequest {
  std::vector<u32> arrays;
  double period = 0;  // of the first array, or 0 if it has none
  std::vector<double> tolerances;
  u64 largest = 0;  // how many of the largest clusters have their size reported
};

// A segment is a non-empty range of one system's sorted maps. Its summary is a list of words that holds all that is
// needed to join it to its neighbours:
//
//   distinct rows, first key, last key, and for each tolerance: gaps, first size, last size, n, n inner sizes
//
// A row that continues in the next segment is counted there. The first and the last cluster are kept apart from the
// inner ones, because they may continue too. Without a gap, the only cluster is the last. The inner sizes are the
// largest ones, in any order, and may be padded with 0.
class StateSorter {
 public:
  virtual ~StateSorter() = default;

  // The most systems that one call of `summarise` can take. For a split batch it is 1.
  [[nodiscard]] virtual u64 systems_at_once(const ClusterRequest& request) const = 0;
  // Returns summaries as [system][segment, ascending], which stay valid until the next call. Every system has the same
  // number of words. Collective for a split batch: each rank gets segments that follow those of the rank before it.
  virtual std::span<const u64> summarise(const ClusterRequest& request, Range systems,
                                         const comm::Workers& workers) = 0;
};

}  // namespace gcmap::engine
