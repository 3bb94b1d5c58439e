// The values on the axes of a sweep.
#pragma once

#include "study/study.hpp"

namespace gcmap::study {

// The value for Study::sweep, from a validated document. Throws InputError for an invalid axis, or if the number of
// axes or of systems, replicas included, exceeds its limit.
std::vector<Axis> make_axes(const Value& document, std::span<const PointValues> points, u64 replicas);

// The values of a checked { from, to, count, log }. Throws InputError.
std::vector<double> values_of_range(const Value& range);

}  // namespace gcmap::study
