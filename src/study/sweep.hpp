// The values on the axes of a sweep.
#pragma once

#include "study/value.hpp"

namespace gcmap::study {

// From the checked [sweep] table. The grid, with its replicas, is within the limits.
std::vector<Axis> make_axes(const Value& sweep, u64 replicas);

}  // namespace gcmap::study
