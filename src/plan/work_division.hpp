// Decides which rank steps which systems, and how many at a time. The results do not depend on these decisions.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "plan/cost.hpp"
#include "plan/system_order.hpp"

namespace gcmap::plan {

// Systems of equal N that are at the same t. They are run to their end in batches of `batch_size`.
struct WorkItem {
  PositionList positions;
  u64 t = 0;  // as in RangeProgress
  bool stored = false;
  bool split = false;     // whether each system is split over all ranks, which then all have this item
  u64 batch_size = 1;     // systems in a batch
  engine::Workload load;  // of a full batch, on the rank with the most maps

  [[nodiscard]] std::vector<RangeProgress> progress_table() const;
};

struct Resources {
  engine::Hardware hardware;  // of each rank
  int ranks = 1;
  bool always_split = false;
  u64 host_memory = ~0UL;  // of each rank, for the diagnostics
  // The host memory that the diagnostics need for one system, as a function of the number of its maps on a rank.
  std::function<u64(u64)> diagnostics_bytes = [](u64 /*maps*/) { return 0; };
  // The time that they take for one batch over the whole run, beyond that of its steps.
  std::function<double(const engine::Workload&)> diagnostics_seconds = [](const engine::Workload&) { return 0; };
};

struct WorkDivision {
  std::vector<WorkItem> split;               // all ranks run these first
  std::vector<std::vector<WorkItem>> whole;  // of each rank
  double seconds = 0;                        // the estimated time of the stepping and the diagnostics
  double updates = 0;                        // of maps. Both figures are upper bounds if the state may stop a system.
};

// Divides the systems that are not done among the ranks. If a system does not fit in memory, throws InputError with the
// memory that it needs and the number of ranks that would be enough.
WorkDivision divide_work(const Study& study, const Model& model, std::span<const RangeProgress> work,
                         const Resources& resources);

// Whether a system of `maps` maps fits in memory when it is split over all ranks.
bool can_hold(const Model& model, const Resources& resources, u64 maps);

// The progress table for systems that have not started.
std::vector<RangeProgress> unstarted(std::span<const Range> share);

}  // namespace gcmap::plan
