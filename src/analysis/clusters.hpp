// Finds the clusters in the current state of a batch's systems.
#pragma once

#include <vector>

#include "engine/active_batch.hpp"
#include "engine/state_sorter.hpp"

namespace gcmap::analysis {

struct Clusters {
  std::vector<i64> counts;         // [system][tolerance]
  std::vector<i64> sizes;          // [system][tolerance][ClusterRequest::largest], descending, padded with 0
  std::vector<i64> distinct_rows;  // [system]
};

// Systems that end before `least_end` may be left out. Collective for a split batch, with the same result on every
// rank.
Clusters find_clusters(const engine::ClusterRequest& request, const engine::ActiveBatch& active, u64 least_end = 0);

// An estimate of the time of that, for rows of `arrays` values.
double cluster_seconds(const engine::Hardware& hardware, const engine::Workload& load, u64 systems, u64 arrays,
                       u64 tolerances);

}  // namespace gcmap::analysis
