// The dimensions of the tangent space, which depend on N and on the delays. The model must have its tangent.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// The number of tangent vectors: those wanted, or else as many as the largest system of the sweep has dimensions.
// Throws InputError, for `location`, if that is too many.
u64 count_vectors(Model& model, const Study& study, std::optional<u64> wanted, const study::Location& location);

// For each of Tangent::fields, how many of its values are components of the tangent vector at this point of the sweep:
// as many as its longest delay, and one more for a common variable.
std::vector<u64> history_lengths(const Model& model, const study::Point& point);

}  // namespace gcmap::model
