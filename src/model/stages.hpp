// Formulas that have a branch for each stage of a step. With a single stage, they are just that stage's branch.
#pragma once

#include <functional>

#include "model/model.hpp"

namespace gcmap::model {

// A node that is `then` at one stage, and `otherwise` at the others. As a next value, the branch of stage 0 begins the
// step from t, and that of the last stage gives the value at t + 1.
NodeId at_stage(Model& model, u32 stage, NodeId then, NodeId otherwise);
NodeId at_first_stage(Model& model, NodeId then, NodeId otherwise);
NodeId at_last_stage(Model& model, NodeId then, NodeId otherwise);
// A node that is value_at(stage) at each of the first `count` stages. The later ones repeat the last of those values.
NodeId by_stage(Model& model, u32 count, const std::function<NodeId(u32)>& value_at);

NodeId array_node(Model& model, u32 array);
NodeId field_node(Model& model, u32 field);
NodeId past_node(Model& model, u32 field, NodeId steps);
NodeId reduced_node(Model& model, u32 reduction);
// Adds the window unless the model has it.
NodeId window_node(Model& model, NodeId term, NodeId radius);

// These return the index of an array or field that serves `owner`. The caller must set its `next`. A field is added
// only once for each owner and purpose.
u32 add_temporary_array(Model& model, const std::string& owner, std::string_view purpose);
u32 add_stepped_field(Model& model, Field::Role role, u32 owner, std::string_view purpose);

// A node that has the field's value at t through all stages of the step from t, but only after stage 0.
NodeId kept_from_first_stage(Model& model, u32 field);

// Makes those reductions of the update pass periodic that no next value needs after stage 0.
void mark_reductions_of_whole_steps(Model& model);

// A copy of the node with these operands. If it is a `where` whose condition is a constant, it is just that branch.
NodeId with_operands(Graph& graph, NodeId id, const std::vector<NodeId>& replacements);
// The value of a formula at one stage, without the branches of the others. Nodes for which `is_kept` holds stay whole.
NodeId branch_of_stage(Graph& graph, NodeId root, u32 stage, const std::function<bool(NodeId)>& is_kept);

}  // namespace gcmap::model
