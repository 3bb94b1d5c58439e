// The order in which a study's systems are assigned to ranks, and the division of a sweep into parts for job arrays.
//
// A system's position is its index in the sweep when N is made the outermost axis. The systems of one N then form one
// range of positions, called a group. So the share of a rank or a part is a few ranges, however many systems it has.
//
// With [continuation], a position stands for a whole chain: the axes along which the chains go are left out of the
// sweep.
#pragma once

#include <queue>
#include <span>
#include <vector>

#include "base/range.hpp"
#include "plan/position_list.hpp"
#include "study/study.hpp"

namespace gcmap::plan {

class SystemOrder {
 public:
  explicit SystemOrder(const Study& study);

  [[nodiscard]] u64 groups() const { return maps_.size(); }
  [[nodiscard]] Range group(u64 index) const { return {index * group_size_, (index + 1) * group_size_}; }
  [[nodiscard]] u64 group_of(u64 position) const { return position / group_size_; }
  [[nodiscard]] u64 maps_at(u64 position) const { return maps_[group_of(position)]; }
  [[nodiscard]] u64 system_at(u64 position, u64 chain_index) const;
  [[nodiscard]] std::vector<u64> systems_at(const PositionList& positions, u64 chain_index) const;

  // Where the systems at this index of their chains are, on the axis `direction` and on the one that they go along.
  struct ChainPlace {
    u64 direction = 0;
    u64 along = 0;
  };
  [[nodiscard]] ChainPlace place_of(u64 chain_index) const;

 private:
  std::vector<u64> maps_;  // the N of each group
  u64 group_size_ = 1;
  u64 stride_ = 1;  // the stride of the axis N in the sweep without the chains' axes
  u64 along_size_ = 1;
  u64 along_stride_ = 1;
};

// The progress of a range of systems within one group. A list of these is called a progress table.
struct RangeProgress {
  Range positions;
  u64 t = 0;            // counted from the start of the chain
  bool stored = false;  // a checkpoint holds their state at t; if neither this nor `done`, they have not started
  bool done = false;    // all their results are written

  bool operator==(const RangeProgress&) const = default;
};

// Sorts the table by position, and joins adjacent ranges of one group that have the same progress.
std::vector<RangeProgress> coalesce(std::vector<RangeProgress> progress_table, const SystemOrder& order);

// Distributes `count` items of equal cost over bins so that their `loads` become as equal as possible, and updates
// `loads`. Returns the number of items that each bin gets.
std::vector<u64> distribute(std::span<double> loads, u64 count, double cost);

// Keeps the loads of bins over many calls of `assign`. The bins are in a heap, so a call with few items is fast even if
// there are many bins.
class LoadBalancer {
 public:
  struct Portion {
    u64 bin = 0;
    u64 count = 0;
  };

  explicit LoadBalancer(u64 bins);

  // Like `distribute`, but uses only the `most_bins` least loaded bins. Returns the bins that get items, in ascending
  // order.
  const std::vector<Portion>& assign(u64 count, double cost, u64 most_bins);
  // For items whose cost is only a guess: every bin gets equally many, and the cost decides only about the remainder.
  std::vector<Portion> assign_equally(u64 count, double cost);
  [[nodiscard]] double highest() const { return highest_; }

 private:
  using Bin = std::pair<double, u64>;  // the load and the index of a bin
  std::priority_queue<Bin, std::vector<Bin>, std::greater<>> lowest_;
  std::vector<Portion> portions_;
  double highest_ = 0;
};

// Reorders the positions so that each of `shares` equal, consecutive shares is a fair sample of them all. That balances
// lifetimes that vary over the sweep in any way.
PositionList interleaved(const PositionList& positions, u64 shares);

// The positions that belong to part `part` of `parts`, as ascending ranges that each lie within one group. The parts
// have about equal numbers of maps, and do not depend on the hardware. Throws InputError if there are fewer chains
// than parts.
std::vector<Range> share_of(const Study& study, u64 part, u64 parts);

}  // namespace gcmap::plan
