// Builds the update pass as a single loop over the maps: the assignments from t to t + 1, fused with the terms at t +
// 1.
//
// The assignments often need values that were already computed for the terms at t, and these can be carried in columns.
// An array that is read only through carried values need not be stored until a record, a later pass or the caller needs
// it. For example, x' = g(f(x), mean(f(x))) then loads and stores only f(x).
#pragma once

#include "cpu/selection.hpp"

namespace gcmap::cpu {

struct FusedStep {
  std::vector<NodeId> carried;
  // `terms` is the update pass without its assignments. `StepProgram` explains the other two.
  TileWork terms, step, step_without_output;
};

// `terms` holds the reductions of the update pass. `graph` must be a copy of the model's, and the nodes at t + 1 are
// added to it. The carried values take at most `carried_bytes` per map. The assignments are those from `stage` to the
// stage after it, and only the last stage leads to t + 1.
FusedStep fuse_step(const Model& model, Graph& graph, TileWork terms, u64 carried_bytes, u32 stage);

}  // namespace gcmap::cpu
