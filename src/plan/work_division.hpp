// Which rank steps which systems, and how many at a time. The results do not depend on any of it.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "plan/cost.hpp"
#include "plan/system_order.hpp"

namespace gcmap::plan {

// Systems of equal N that stand at the same t, to be run to their end in waves.
struct WorkItem {
  RangeProgress progress;
  bool split = false;     // each over all ranks, which all have this stint
  u64 batch_size = 1;     // systems at a time
  engine::Workload load;  // of a full wave, on the rank with the most maps
};

struct Resources {
  engine::Hardware hardware;  // of each rank
  int ranks = 1;
  bool always_split = false;
  u64 host_memory = ~0UL;  // of each rank, beside a GPU
  // The host memory that analysing a system takes, by the maps that a rank holds of it.
  std::function<u64(u64)> diagnostics_bytes = [](u64 /*maps*/) { return 0; };
};

struct WorkDivision {
  std::vector<WorkItem> split;               // which come first
  std::vector<std::vector<WorkItem>> whole;  // of each rank
  double seconds = 0;                        // estimated, of the stepping
};

// Divides what is not done. Throws InputError if a system cannot fit, with what it needs and the ranks that would do.
WorkDivision divide_work(const Study& study, const Model& model, std::span<const RangeProgress> work,
                         const Resources& resources);

// Whether a system of so many maps fits when it is split over all ranks.
bool can_hold(const Model& model, const Resources& resources, u64 maps);

// A share of a study of which nothing has started.
std::vector<RangeProgress> unstarted(std::span<const Range> share);

}  // namespace gcmap::plan
