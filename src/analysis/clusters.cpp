#include "analysis/clusters.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/gaps.hpp"
#include "analysis/host_sort.hpp"
#include "engine/parallel_for.hpp"

namespace gcmap::analysis {
namespace {

// Fewer maps than this are sorted sooner on the host, because a GPU needs dozens of kernel launches.
constexpr u64 kMinMapsForSorter = 4096;
// Sorting this many maps takes as long as beginning another sort.
constexpr u64 kMapsWorthSkippingOnHost = 1 << 10;
constexpr u64 kMapsWorthSkippingInSorter = 1 << 20;

// Returns ranges that cover the systems which end at `t` or later. They also cover gaps of fewer than
// `maps_worth_skipping` maps, because each range has a fixed cost.
std::vector<Range> systems_that_reach(u64 t, const engine::ActiveBatch& active, u64 maps_worth_skipping) {
  std::vector<Range> ranges;
  for (u64 system = 0; system < active.systems(); ++system) {
    if (active.ends()[system].t < t) continue;
    if (ranges.empty() || (system - ranges.back().end) * active.batch.maps() >= maps_worth_skipping)
      ranges.push_back({system, system});
    ranges.back().end = system + 1;
  }
  return ranges;
}

// Calls count(index within the group, workers, empty counter) for each system of the group, and stores what it finds.
// `count` returns the number of distinct rows. Several systems are divided among the threads.
void count_each(const engine::ClusterRequest& request, Range group, const comm::Workers& workers, Clusters& found,
                const auto& count) {
  const u64 tolerances = request.tolerances.size();
  const auto process = [&](Range share, const comm::Workers& of_system) {
    GapCounter counter(request);
    for (u64 s = share.begin; s < share.end; ++s) {
      const u64 system = group.begin + s;
      counter.clear();
      found.distinct_rows[system] = i64(count(s, of_system, counter));
      counter.finish(found.counts.data() + system * tolerances,
                     found.sizes.data() + system * tolerances * request.largest);
    }
  };
  if (group.size() == 1) return process({0, 1}, workers);
  engine::parallel_for(workers.threads, workers.threads,
                       [&](u64 share) { process(even_share(group.size(), share, workers.threads), comm::Workers()); });
}

void find_on_host(const engine::ClusterRequest& request, const engine::ActiveBatch& active, Range systems,
                  Clusters& found) {
  const u64 maps = active.batch.own_maps().size();
  const u64 width = request.arrays.size();
  const u64 at_once = active.batch.split ? 1 : divide_up(engine::kMaxValuesPerRead, maps * width);
  for (u64 begin = systems.begin; begin < systems.end; begin += at_once) {
    const Range group{begin, std::min(systems.end, begin + at_once)};
    std::vector<u64> rows = read_rows(*active.engine, request, group, maps);
    count_each(request, group, active.workers, found, [&](u64 s, const comm::Workers& workers, GapCounter& counter) {
      const std::span of_system = std::span(rows).subspan(s * maps * width, maps * width);
      return sort_and_count(of_system, width, active.batch.maps(), workers, counter);
    });
  }
}

void find_with(engine::StateSorter& sorter, const engine::ClusterRequest& request, const engine::ActiveBatch& active,
               Range systems, Clusters& found) {
  const u64 at_once = sorter.systems_at_once(request);
  for (u64 begin = systems.begin; begin < systems.end; begin += at_once) {
    const Range group{begin, std::min(systems.end, begin + at_once)};
    const std::span summaries = sorter.summarise(request, group, active.workers);
    const u64 words = summaries.size() / group.size();
    count_each(request, group, active.workers, found, [&](u64 s, const comm::Workers& workers, GapCounter& counter) {
      counter.append(summaries.subspan(s * words, words));
      if (workers.world) counter.join_ranks(*workers.world);
      return counter.distinct();
    });
  }
}

}  // namespace

Clusters find_clusters(const engine::ClusterRequest& request, const engine::ActiveBatch& active, u64 least_end) {
  const u64 systems = active.systems();
  const u64 counts = systems * request.tolerances.size();
  Clusters found{std::vector<i64>(counts), std::vector<i64>(counts * request.largest), std::vector<i64>(systems)};
  const u64 maps_at_once = (active.batch.split ? 1 : systems) * active.batch.maps();
  if (engine::StateSorter* sorter = maps_at_once < kMinMapsForSorter ? nullptr : active.engine->sorter()) {
    for (const Range some : systems_that_reach(least_end, active, kMapsWorthSkippingInSorter))
      find_with(*sorter, request, active, some, found);
  } else {
    for (const Range some : systems_that_reach(least_end, active, kMapsWorthSkippingOnHost))
      find_on_host(request, active, some, found);
  }
  return found;
}

// The figures were measured on an H200 and on an AMD EPYC.
double cluster_seconds(const engine::Hardware& hardware, const engine::Workload& load, u64 systems, u64 arrays,
                       u64 tolerances) {
  const double maps = double(systems) * double(load.maps);
  if (hardware.is_gpu && maps >= kMinMapsForSorter) {
    const double each_map =
        0.04e-9 + 0.11e-9 * double(arrays) + 0.045e-9 * double(tolerances) + (load.ranks > 1 ? 2e-9 : 0);
    return 0.2e-3 + maps * each_map + 170e-9 * double(systems * tolerances);
  }
  // Of a single system, only the sort is divided among the threads.
  const double threads = hardware.is_gpu ? 1 : hardware.processors;
  const double comparing = 3e-9 * std::log2(double(load.maps) + 1) * (arrays == 1 ? 1 : load.maps < 100'000 ? 3 : 8);
  return 0.8 * maps * (25e-9 / std::min(threads, double(systems)) + comparing / threads);
}

}  // namespace gcmap::analysis
