// How a system of a chain starts from the state of the system before it.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// Sets Model::carry_over, for a study with [continuation]. The state variables are nudged, and the tangent vectors
// kept. Quenched values and accumulators get their initial values again. Throws InputError.
void add_carry_over(Model& model, const Study& study);

}  // namespace gcmap::model
