// What a model's values depend on.
#pragma once

#include <set>

#include "model/model.hpp"

namespace gcmap::model {

// Returns `roots` and all nodes on which they depend. The search follows fields, reductions and neighbours, and with
// `through_delays` also the fields that past() reads, and the next values of the stepped fields that gcmap adds.
std::set<NodeId> dependencies_of(const Model& model, std::vector<NodeId> roots, bool through_delays);

// The next values of all arrays and stepped fields.
std::vector<NodeId> next_values(const Model& model);

// Whether the update of any state variable depends on `t`.
bool dynamics_use_time(const Model& model);

}  // namespace gcmap::model
