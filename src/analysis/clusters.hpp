// The clusters in the state at which an engine stands.
#pragma once

#include <vector>

#include "analysis/workers.hpp"
#include "engine/engine.hpp"

namespace gcmap::analysis {

// For each system of a batch, not each member. What it says of a system that diverged means nothing.
struct Clusters {
  std::vector<i64> counts;           // [system][tolerance]
  std::vector<i64> sizes;            // [system][tolerance][ClusterRequest::largest], descending, padded with 0
  std::vector<i64> distinct_states;  // [system]
};

// Collective for a split batch, with the same result on every rank.
Clusters find_clusters(const study::ClusterRequest& request, const Model& model, const engine::Batch& batch,
                       Engine& engine, const Workers& workers);

// The most host memory that this takes, the result aside, on a rank that holds `own_maps` maps of each system.
u64 cluster_host_bytes(const Model& model, u64 own_maps);

}  // namespace gcmap::analysis
