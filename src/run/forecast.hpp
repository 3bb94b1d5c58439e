// What a run would do and cost, told before it starts.
#pragma once

#include <string>

#include "io/layout.hpp"
#include "plan/division.hpp"
#include "run/run.hpp"

namespace gcmap {

Resources resources_for(const Study& study, const Model& model, const RunOptions& options, const Hardware& hardware,
                        int ranks);

// Needs neither MPI nor a device.
struct Forecast {
  // Of the systems that are not done in `ledger`. Throws InputError if one of them cannot fit.
  Forecast(const ResultLayout& layout, const Model& model, std::span<const Standing> ledger, Resources given);

  Resources resources;
  Division division;
  u64 checkpoint_bytes;  // the most that one takes
  bool is_from_start;
};

// Lines without the last newline: the division, method and memory, the size of result and checkpoint, the estimated
// time, and a warning if fewer ranks would be faster.
std::string describe_plan(const ResultLayout& layout, const Model& model, const Forecast& forecast);

// Says what single precision does to a study that asks for it.
void warn_of_precision(const Study& study);

}  // namespace gcmap
