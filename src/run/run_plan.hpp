// What a run would do and cost, told before it starts.
#pragma once

#include <string>

#include "io/layout.hpp"
#include "plan/work_division.hpp"
#include "run/run.hpp"

namespace gcmap::run {

plan::Resources resources_for(const diagnostics::PreparedStudy& prepared, const RunOptions& options,
                              const engine::Hardware& hardware, int ranks);

// Needs neither MPI nor a device.
struct RunPlan {
  // Of the systems that are not done in `progress_table`. Throws InputError if one of them cannot fit.
  RunPlan(const diagnostics::PreparedStudy& prepared, const io::ResultLayout& layout,
          std::span<const plan::RangeProgress> progress_table, plan::Resources given);

  plan::Resources resources;
  plan::WorkDivision division;
  u64 checkpoint_bytes;  // the most that one takes
  bool is_from_start;
};

// Lines without the last newline: the division, method and memory, the size of result and checkpoint, the estimated
// time, and a warning if fewer ranks would be faster.
std::string describe_plan(const io::ResultLayout& layout, const Model& model, const RunPlan& run_plan);

// Says what single precision does to a study that asks for it.
void warn_of_precision(const Study& study);

}  // namespace gcmap::run
