// Removes the unused parts of a model (dead code elimination).
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// Returns an equivalent model with a new graph, and with its fields in `field_order`. It keeps only those nodes,
// reductions, random streams, halo values and quenched arrays on which the state, the fields, the outputs or the
// `recorded` arrays depend.
Model prune(const Model& unpruned, std::span<const u32> field_order, std::span<const u32> recorded);

}  // namespace gcmap::model
