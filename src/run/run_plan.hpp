// The plan of a run: its division among the ranks, and its estimated memory, disk space and time.
#pragma once

#include <string>

#include "io/layout.hpp"
#include "plan/work_division.hpp"
#include "run/run.hpp"

namespace gcmap::run {

plan::Resources resources_for(const diagnostics::PreparedStudy& prepared, const RunOptions& options,
                              const engine::Hardware& hardware, int ranks);

// Computing a plan needs neither MPI nor a device, so `gcmap check` can do it on a login node.
struct RunPlan {
  // Plans the systems that are not done in `progress_table`. Throws InputError if one of them does not fit in memory.
  RunPlan(const diagnostics::PreparedStudy& prepared, const io::ResultLayout& layout,
          std::span<const plan::RangeProgress> progress_table, plan::Resources given);

  plan::Resources resources;
  plan::WorkDivision division;
  u64 checkpoint_bytes;  // the size of the largest checkpoint
  bool is_from_start;
};

// Describes the division, the method and the memory, the sizes of the result and of a checkpoint, and the estimated
// time. It adds advice if fewer ranks or lookahead would be faster. The text has no final newline.
std::string describe_plan(const diagnostics::PreparedStudy& prepared, const io::ResultLayout& layout,
                          const RunPlan& run_plan);

// Warns of the artefacts of single precision, if the study uses it.
void warn_of_precision(const Study& study);

}  // namespace gcmap::run
