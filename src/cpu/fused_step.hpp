// A step as one pass over the maps: the update from t, fused with the fields' terms at t + 1.
//
// The update often needs values that the terms at t have already worked out, and these may be carried over in columns.
// Where it reads an array only through them, the array need not be stored until somebody looks at it: a system
// x' = g(f(x), mean f(x)) then steps from f to f.
#pragma once

#include "cpu/selection.hpp"

namespace gcmap::cpu {

struct FusedStep {
  std::vector<NodeId> carried;
  TileWork terms, step, step_without_output;  // see `Programs`
};

// `terms` folds the reductions of the update pass. `graph` starts as the model's and gains the nodes at t + 1.
// The carried values take at most `carried_bytes` for each map.
FusedStep fuse_step(const Model& model, Graph& graph, TileWork terms, u64 carried_bytes);

}  // namespace gcmap::cpu
