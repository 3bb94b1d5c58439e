// Turns the keys `every`, `at` and `last` of [series] and [trajectories] into schedules.
#pragma once

#include "study/study.hpp"

namespace gcmap::study {

// The times that `every` or `at` selects, up to the end of the run. A list of times is added to `Study::time_lists`.
// Throws InputError.
Schedule selected_times(Study& study, const Value& table);

// Those of `selected` that `last` keeps.
Schedule kept_times(Schedule selected, const Value& table);

}  // namespace gcmap::study
