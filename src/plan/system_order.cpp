#include "plan/system_order.hpp"

#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "base/log.hpp"

namespace gcmap::plan {

SystemOrder::SystemOrder(const Study& study)
    : maps_{study.maps}, group_size_(study::chain_count(study)), stride_(group_size_) {
  u64 after = group_size_;
  for (size_t k = 0; k < study.sweep.size(); ++k) {
    const study::Axis& axis = study.sweep[k];
    if (study.continuation && k == study.continuation->axis) {
      along_size_ = axis.values.size();
      along_stride_ = after;
    }
    if (study.is_along_chains(k)) continue;
    after /= axis.values.size();
    if (axis.name != "N") continue;
    maps_.assign(axis.values.begin(), axis.values.end());
    group_size_ /= groups();
    stride_ = after;
  }
}

SystemOrder::ChainPlace SystemOrder::place_of(u64 chain_index) const {
  return chain_index < along_size_ ? ChainPlace{0, chain_index} : ChainPlace{1, 2 * along_size_ - 1 - chain_index};
}

u64 SystemOrder::system_at(u64 position, u64 chain_index) const {
  // Both steps insert an axis into a row-major index.
  const auto with_axis = [](u64 index, u64 stride, u64 size, u64 at) {
    return (index / stride * size + at) * stride + index % stride;
  };
  const u64 chain = groups() == 1 ? position : with_axis(position % group_size_, stride_, groups(), group_of(position));
  const auto [direction, along] = place_of(chain_index);
  return direction * groups() * group_size_ * along_size_ + with_axis(chain, along_stride_, along_size_, along);
}

std::vector<u64> SystemOrder::systems_at(const PositionList& positions, u64 chain_index) const {
  std::vector<u64> systems;
  systems.reserve(positions.size());
  for (const Range range : positions.ranges()) {
    for (u64 position = range.begin; position < range.end; ++position)
      systems.push_back(system_at(position, chain_index));
  }
  return systems;
}

std::vector<RangeProgress> coalesce(std::vector<RangeProgress> progress_table, const SystemOrder& order) {
  std::ranges::sort(progress_table, {}, [](const RangeProgress& progress) { return progress.positions.begin; });
  const auto continues = [&](const RangeProgress& a, const RangeProgress& b) {
    return a.positions.end == b.positions.begin && a.t == b.t && a.stored == b.stored && a.done == b.done &&
           order.group_of(a.positions.begin) == order.group_of(b.positions.begin);
  };
  std::vector<RangeProgress> joined;
  for (const RangeProgress& next : progress_table) {
    if (!joined.empty() && continues(joined.back(), next)) {
      joined.back().positions.end = next.positions.end;
    } else {
      joined.push_back(next);
    }
  }
  return joined;
}

std::vector<u64> distribute(std::span<double> loads, u64 count, double cost) {
  // Water filling: find the level that the lowest loads would reach if the items could be divided arbitrarily.
  std::vector<double> ascending(loads.begin(), loads.end());
  std::ranges::sort(ascending);
  double total_load = double(count) * cost;
  double level = 0;
  for (size_t filled = 0; filled < ascending.size() && (filled == 0 || ascending[filled] < level); ++filled) {
    total_load += ascending[filled];
    level = total_load / double(filled + 1);
  }

  // Each bin gets the items that fit below that level. The remaining items go one by one to the least loaded bin.
  using Bin = std::pair<double, size_t>;
  std::priority_queue<Bin, std::vector<Bin>, std::greater<>> lowest;
  std::vector<u64> counts(loads.size());
  const auto give = [&](size_t bin, u64 items) {
    count -= items;
    counts[bin] += items;
    loads[bin] += double(items) * cost;
    lowest.emplace(loads[bin], bin);
  };
  for (size_t bin = 0; bin < loads.size(); ++bin) {
    give(bin, std::min(count, u64(std::max(0.0, (level - loads[bin]) / cost))));
  }
  while (count > 0) {
    const size_t bin = lowest.top().second;
    lowest.pop();
    give(bin, 1);
  }
  return counts;
}

LoadBalancer::LoadBalancer(u64 bins) {
  for (u64 bin = 0; bin < bins; ++bin) lowest_.emplace(0.0, bin);
}

const std::vector<LoadBalancer::Portion>& LoadBalancer::assign(u64 count, double cost, u64 most_bins) {
  const auto take_lowest = [&] {
    const Bin bin = lowest_.top();
    lowest_.pop();
    return bin;
  };
  const auto give = [&](Bin bin, u64 items) {
    bin.first += double(items) * cost;
    highest_ = std::max(highest_, bin.first);
    lowest_.push(bin);
    if (items > 0) portions_.push_back({bin.second, items});
  };
  portions_.clear();
  const u64 bins = std::min({count, most_bins, u64(lowest_.size())});
  if (bins == 1) {
    give(take_lowest(), count);
    return portions_;
  }
  std::vector<Bin> chosen(bins);
  std::ranges::generate(chosen, take_lowest);
  std::ranges::sort(chosen, {}, &Bin::second);
  std::vector<double> loads(bins);
  std::ranges::transform(chosen, loads.begin(), &Bin::first);
  const std::vector<u64> counts = distribute(loads, count, cost);
  for (u64 k = 0; k < bins; ++k) give(chosen[k], counts[k]);
  return portions_;
}

std::vector<LoadBalancer::Portion> LoadBalancer::assign_equally(u64 count, double cost) {
  const u64 bins = lowest_.size();
  if (count < bins) return assign(count, cost, bins);
  // These raise every load by the same amount, so they need not be counted in the loads.
  std::vector<Portion> portions(bins);
  for (u64 bin = 0; bin < bins; ++bin) portions[bin] = {bin, count / bins};
  if (count % bins == 0) return portions;
  for (const Portion more : assign(count % bins, cost, bins)) portions[more.bin].count += more.count;
  return portions;
}

// The pieces are dealt to the shares in rounds. Each round begins at another share, by steps of the golden ratio, so
// that no period of the sweep can coincide with the rounds.
PositionList interleaved(const PositionList& positions, u64 shares) {
  constexpr u64 kMaxRounds = 64;
  if (positions.size() <= shares) return positions;
  const u64 rounds = std::min(kMaxRounds, divide_up(positions.size(), shares));
  PositionList dealt;
  for (u64 share = 0; share < shares; ++share) {
    for (u64 round = 0; round < rounds; ++round) {
      const auto first = u64(double(shares) * std::fmod(double(round) * std::numbers::phi, 1.0));
      dealt.append(positions, even_share(positions.size(), round * shares + (share + first) % shares, rounds * shares));
    }
  }
  return dealt;
}

std::vector<Range> share_of(const Study& study, u64 part, u64 parts) {
  if (const u64 chains = study::chain_count(study); parts > chains) {
    throw InputError(fmt::format("the study has {}, too few for {}; ask for at most {}",
                                 counted(chains, study.continuation ? "chain" : "system"), counted(parts, "part"),
                                 chains));
  }
  const SystemOrder order(study);
  std::vector<Range> groups(order.groups());
  for (u64 g = 0; g < groups.size(); ++g) groups[g] = order.group(g);
  if (parts == 1) return groups;
  std::ranges::sort(groups, std::greater{}, [&](Range group) { return order.maps_at(group.begin); });

  constexpr u64 kOverheadInMaps = 32;  // the fixed cost of a system's step, in units of the cost of one map
  const bool may_stop = !study.stops.empty();
  LoadBalancer loads(parts);
  std::vector<Range> share;
  for (const Range group : groups) {
    const PositionList positions = may_stop ? interleaved(PositionList(group), parts) : PositionList(group);
    const auto cost = double(order.maps_at(group.begin) + kOverheadInMaps);
    u64 begin = 0;
    for (const auto [bin, count] :
         may_stop ? loads.assign_equally(group.size(), cost) : loads.assign(group.size(), cost, parts)) {
      if (bin == part)
        positions.for_each({begin, begin + count}, [&](Range own, u64 /*index*/) { share.push_back(own); });
      begin += count;
    }
  }
  std::ranges::sort(share, {}, &Range::begin);
  return share;
}

}  // namespace gcmap::plan
