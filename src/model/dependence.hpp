// What a model's values depend on.
#pragma once

#include <set>

#include "model/model.hpp"

namespace gcmap::model {

// `roots` and the nodes on which they depend, through fields, reductions and neighbours too, and optionally through
// delays.
std::set<NodeId> dependencies_of(const Model& model, std::vector<NodeId> roots, bool through_delays);

// Whether the update of any state variable depends on `t`.
bool dynamics_use_time(const Model& model);

}  // namespace gcmap::model
