// Sorts maps into clusters on the host, with threads and across ranks. engine/state_sorter.hpp defines the terms.
#pragma once

#include "analysis/gaps.hpp"
#include "engine/active_batch.hpp"

namespace gcmap::analysis {

// Returns the rows of this rank's `maps` maps, as [system][map][array].
std::vector<u64> read_rows(Engine& engine, const engine::ClusterRequest& request, Range systems, u64 maps);

// Adds the first keys of one system's rows to the empty `counter`, and returns the number of distinct rows. `maps`
// counts those of all ranks. Overwrites `rows`. Collective.
u64 sort_and_count(std::span<u64> rows, u64 width, u64 maps, const comm::Workers& workers, GapCounter& counter);

// An upper bound on the memory that these functions need.
u64 host_sort_bytes(u64 width, u64 own_maps);

}  // namespace gcmap::analysis
