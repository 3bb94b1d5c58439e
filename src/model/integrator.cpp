#include "model/integrator.hpp"

#include <numeric>

#include "model/stages.hpp"

namespace gcmap::model {

Integrator::Integrator(Model& model, const study::Flow& flow)
    : model_(model),
      graph_(model.graph),
      method_(flow.method),
      dt_(graph_.input({.op = Op::parameter, .scope = Scope::system, .index = u32(model.parameters.size())})) {
  model.parameters.push_back({"dt", flow.dt});
  model.stages = method_.stages;
}

NodeId Integrator::offset() {
  return by_stage(model_, method_.stages, [&](u32 stage) { return graph_.constant(method_.offsets.at(stage)); });
}

NodeId Integrator::present_value(NodeId variable) {
  if (method_.stages == 1 || graph_[variable].op == Op::field) return variable;
  if (!stage_arrays_.contains(variable)) {
    // No rate reads it, so only whole steps do.
    if (within_step_.contains(variable)) return variable;
    stage_arrays_[variable] = temporary(variable, "stage");
  }
  return at_first_stage(model_, variable, stage_arrays_.at(variable));
}

NodeId Integrator::integrate(NodeId variable, NodeId rate) {
  const bool is_common = graph_[variable].op == Op::field;
  rate = graph_.convert(rate, graph_[variable].precision);
  NodeId start = variable;
  NodeId sum = rate;
  within_step_[variable] = variable;
  if (method_.stages > 1) {
    if (is_common) start = at_first_stage(model_, variable, kept_from_first_stage(model_, graph_[variable].index));
    const NodeId to_next_stage = by_stage(model_, method_.stages - 1, [&](u32 stage) {
      return apply(Op::multiply, graph_.constant(method_.offsets.at(stage + 1)), dt_);
    });
    const NodeId at_next_stage = apply(Op::add, start, apply(Op::multiply, to_next_stage, rate));
    if (is_common) within_step_[variable] = at_next_stage;
    if (stage_arrays_.contains(variable)) set_next(stage_arrays_.at(variable), at_next_stage);

    const NodeId weight =
        by_stage(model_, method_.stages, [&](u32 stage) { return graph_.constant(method_.weights.at(stage)); });
    const NodeId weighted = apply(Op::multiply, weight, rate);
    const NodeId so_far = temporary(variable, "rates");
    sum = at_first_stage(model_, weighted, apply(Op::add, so_far, weighted));
    set_next(so_far, sum);
  }
  const NodeId weights = graph_.constant(std::reduce(method_.weights.begin(), method_.weights.end()));
  return apply(Op::add, start, apply(Op::multiply, apply(Op::divide, dt_, weights), sum));
}

void Integrator::assign(NodeId variable, NodeId value) {
  set_next(variable,
           at_last_stage(model_, graph_.convert(value, graph_[variable].precision), within_step_.at(variable)));
}

NodeId Integrator::temporary(NodeId variable, std::string_view purpose) {
  const Node node = graph_[variable];
  if (node.op == Op::field)
    return field_node(model_, add_stepped_field(model_, Field::Role::temporary, node.index, purpose));
  return array_node(model_, add_temporary_array(model_, std::string(model_.arrays[node.index].name), purpose));
}

void Integrator::set_next(NodeId target, NodeId value) {
  const Node& node = graph_[target];
  (node.op == Op::field ? model_.fields[node.index].next : model_.arrays[node.index].next) = value;
}

}  // namespace gcmap::model
