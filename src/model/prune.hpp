// Rids a model of what nothing needs.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// The same model in a new graph, with its fields in `field_order`. It keeps the nodes, reductions, streams, exposed
// values and quenched arrays that the state, the fields, the results or the `recorded` arrays need.
Model prune(const Model& unpruned, std::span<const u32> field_order, std::span<const u32> recorded);

}  // namespace gcmap::model
