// The systems that one engine steps together, and what it keeps for each.
#pragma once

#include <vector>

#include "comm/partition.hpp"
#include "model/model.hpp"

namespace gcmap::engine {

// The maps of this rank whose trajectories are recorded, counted from its first map.
struct MapSelection {
  u64 count = 0;
  std::vector<u64> listed;  // ascending; empty: the first `count`
};

// The size of one rank's share of a batch, from which its time and memory are estimated.
struct Workload {
  u64 maps = 0;  // of each member, on this rank
  u64 members = 1;
  int ranks = 0;  // over which the members are split; 0 if they are whole
};

// Systems of equal N. A member is one copy of one system; the copies of a system are neighbours.
struct Batch {
  comm::Partition partition;  // over 1 rank, unless the members are split over all
  int rank = 0;               // within the partition
  bool split = false;         // whether sums and halos go through the exchange, which one rank can do too
  u64 members = 0;
  std::vector<double> parameters;  // [member][Model::parameters]
  std::vector<u64> keys;           // [member][Model::streams]

  u64 transient = 0;
  Schedule series, trajectories, histograms;
  MapSelection selection;

  [[nodiscard]] u64 maps() const { return partition.maps(); }
  [[nodiscard]] Range own_maps() const { return partition.maps_of(rank); }
  // That of the rank with the most maps.
  [[nodiscard]] Workload workload() const {
    return {partition.maps_of(0).size(), members, split ? partition.ranks() : 0};
  }
};

// `systems` are numbered as in the study, and have the same N. `split` spreads each over `ranks` ranks.
struct Distribution {
  bool split = false;
  int rank = 0;
  int ranks = 1;
};
Batch make_batch(const Study& study, const Model& model, std::span<const u64> systems, Distribution distribution);

// Where a member's memory, an array of doubles, holds what. With the arrays and the counts it is the whole state.
struct ScalarLayout {
  explicit ScalarLayout(const Model& model);

  static constexpr u64 kDivergedAt = 0;  // the first t at which a watched field was not finite, else -1
  std::vector<u64> history;              // field f at t is at ring[f] + t % Field::history; at t = -1, the ring's last
  std::vector<u64> statistics;           // a `Statistics` for each series; all zero before the first sample
  u64 size = 0;

  std::vector<u64> first_bin;  // of each histogram, in the member's counts
  u64 bins = 0;
};

}  // namespace gcmap::engine
