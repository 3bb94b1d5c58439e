// The systems that one engine steps together.
#pragma once

#include <algorithm>
#include <vector>

#include "comm/partition.hpp"
#include "model/model.hpp"

namespace gcmap::engine {

// The maps of this rank whose trajectories are recorded, counted from this rank's first map.
struct MapSelection {
  u64 count = 0;
  std::vector<u64> listed;  // ascending; if it is empty, the first `count` maps are meant

  // The k-th of these maps, and how many of them are before `map`.
  [[nodiscard]] u64 map(u64 k) const { return listed.empty() ? k : listed[k]; }
  [[nodiscard]] u64 count_before(u64 map) const {
    return listed.empty() ? std::min(map, count) : std::ranges::lower_bound(listed, map) - listed.begin();
  }
};

// The size of one rank's share of a batch, from which its time and memory are estimated.
struct Workload {
  u64 maps = 0;  // of each member, on this rank
  u64 members = 1;
  int ranks = 0;  // the number of ranks that each member is split over, or 0 if the members are whole
};

// Systems of equal N. An engine sees them as members: each system is Model::copies consecutive members, which is one
// unless there are several tangent vectors.
struct Batch {
  comm::Partition partition;  // over 1 rank, unless the members are split over all
  int rank = 0;               // within the partition
  bool split = false;         // whether sums and halo values go through the exchange; possible even with one rank
  u64 systems = 0;
  u64 members = 0;
  std::vector<u64> keys;  // [member][Model::streams], for the random numbers

  std::vector<u64> tangent_delays;  // [system][Tangent::fields]; see model::history_lengths

  std::vector<u64> population_bounds;  // the first map of each population, and then N

  u64 transient = 0;
  RecordTimes record_times;
  MapSelection selection;

  [[nodiscard]] u64 maps() const { return partition.maps(); }
  [[nodiscard]] Range own_maps() const { return partition.maps_of(rank); }
  // The workload of the rank that has the most maps.
  [[nodiscard]] Workload workload() const {
    return {partition.maps_of(0).size(), members, split ? partition.ranks() : 0};
  }
};

// Whether each system is split over `ranks` ranks, of which this one is `rank`.
struct Distribution {
  bool split = false;
  int rank = 0;
  int ranks = 1;
};

// `systems` are numbered as in the study, and must have the same N.
Batch make_batch(const Study& study, const Model& model, std::span<const u64> systems, Distribution distribution);

// The values that the study gives those systems, for Engine::set_parameters.
std::vector<double> parameters_of(const Study& study, const Model& model, std::span<const u64> systems);

}  // namespace gcmap::engine
