// The order in which a study's systems are dealt out, and its parts for job arrays.
//
// A system's position is its place in the sweep with N moved outermost. So the systems of one N are one range of
// positions, a group, and any share of a sweep is a few ranges, however many systems it has.
#pragma once

#include <queue>
#include <span>
#include <vector>

#include "base/range.hpp"
#include "study/study.hpp"

namespace gcmap::plan {

class SystemOrder {
 public:
  explicit SystemOrder(const Study& study);

  [[nodiscard]] u64 groups() const { return maps_.size(); }
  [[nodiscard]] Range group(u64 index) const { return {index * group_size_, (index + 1) * group_size_}; }
  [[nodiscard]] u64 group_of(u64 position) const { return position / group_size_; }
  [[nodiscard]] u64 maps_at(u64 position) const { return maps_[group_of(position)]; }
  [[nodiscard]] u64 system_at(u64 position) const;
  [[nodiscard]] std::vector<u64> systems_at(Range positions) const;

 private:
  std::vector<u64> maps_;  // of each group
  u64 group_size_ = 1;
  u64 stride_ = 1;  // systems from one N to the next, in the study's numbering
};

// How far the systems at some positions of one group have got.
struct RangeProgress {
  Range positions;
  u64 t = 0;
  bool stored = false;  // a checkpoint holds their state at t; if not, and not done, they are yet to start
  bool done = false;    // all their results are written

  bool operator==(const RangeProgress&) const = default;
};

// Sorted by position, with like neighbours joined.
std::vector<RangeProgress> coalesce(std::vector<RangeProgress> progress_table, const SystemOrder& order);

// Deals `count` things of equal cost so as to level the `loads`, which it raises. Returns how many each one gets.
std::vector<u64> distribute(std::span<double> loads, u64 count, double cost);

// Loads that are levelled again and again, at a cost that does not grow with their number when the things are few.
class LoadBalancer {
 public:
  struct Portion {
    u64 bin = 0;
    u64 count = 0;
  };

  explicit LoadBalancer(u64 bins);

  // Deals as `distribute` does, among the `most_bins` lowest. Returns the bins that get any, ascending.
  const std::vector<Portion>& assign(u64 count, double cost, u64 most_bins);
  [[nodiscard]] double highest() const { return highest_; }

 private:
  using Bin = std::pair<double, u64>;  // load and number
  std::priority_queue<Bin, std::vector<Bin>, std::greater<>> lowest_;
  std::vector<Portion> portions_;
  double highest_ = 0;
};

// The positions of part `part` of `parts`, ascending, each range within one group. The parts are balanced by their
// maps, and depend on the study alone. Throws InputError if there are fewer systems than parts.
std::vector<Range> share_of(const Study& study, u64 part, u64 parts);

}  // namespace gcmap::plan
