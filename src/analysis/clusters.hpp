// Finds the clusters in the current state of a batch's systems.
#pragma once

#include <vector>

#include "engine/active_batch.hpp"

namespace gcmap::analysis {

struct ClusterRequest {
  std::vector<double> tolerances;
  std::string variable;
  u64 largest = 0;  // how many of the largest clusters have their size reported
};

// The values for a system that has diverged are meaningless.
struct Clusters {
  std::vector<i64> counts;           // [system][tolerance]
  std::vector<i64> sizes;            // [system][tolerance][ClusterRequest::largest], descending, padded with 0
  std::vector<i64> distinct_states;  // [system]
};

// Collective for a split batch, with the same result on every rank.
Clusters find_clusters(const ClusterRequest& request, const engine::ActiveBatch& active);

// An upper bound on the host memory that `find_clusters` needs apart from its result, on a rank that holds `own_maps`
// maps of each system.
u64 cluster_host_bytes(const Model& model, u64 own_maps);

}  // namespace gcmap::analysis
