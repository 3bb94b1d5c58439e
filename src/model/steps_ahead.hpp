// Formulas that have a branch for each value of Op::steps_ahead.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// A node that is `at_zero` where steps_ahead is 0, `later` from 1 to `last`, and 0 after that.
NodeId by_steps_ahead(Model& model, NodeId at_zero, NodeId later, u32 last);
inline NodeId by_steps_ahead(Model& model, NodeId at_zero, NodeId later) {
  return by_steps_ahead(model, at_zero, later, model.lookahead - 1);
}
// A node that is `then` where steps_ahead is `steps`.
NodeId where_steps_ahead(Graph& graph, u32 steps, NodeId then, NodeId otherwise);

// The formulas of the fields for one value of steps_ahead, without the branches of the others. `graph` is a copy of the
// model's, to which their nodes are added.
std::vector<NodeId> fields_at_steps_ahead(const Model& model, Graph& graph, u32 steps);
// The nodes of Scope::step that fields, series and maps need at one value of steps_ahead, for estimates of time.
std::vector<NodeId> scalars_at_steps_ahead(const Model& model, u32 steps);

}  // namespace gcmap::model
