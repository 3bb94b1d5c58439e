#include "model/stage_history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "model/stages.hpp"

namespace gcmap::model {
namespace {

NodeId past_node(Model& model, u32 field, NodeId steps, u64 longest) {
  model.fields[field].history = std::max(model.fields[field].history, std::bit_ceil(longest + 1));
  return model.graph.input({.op = Op::past, .scope = Scope::step, .operand = {steps}, .index = field});
}

// The field that takes the value of `field` when this stage ends. At t it holds that of the step before.
u32 record_of_stage(Model& model, u32 field, u32 stage) {
  const Field owner = model.fields[field];
  const std::string name = fmt::format("stage {} of {}", stage, owner.name);
  const auto index = u32(std::ranges::find(model.fields, name, &Field::name) - model.fields.begin());
  if (index < model.fields.size()) return index;
  const NodeId own = field_node(model, index);
  const NodeId next = at_stage(model, stage, field_node(model, field), own);
  model.fields.push_back({.name = name, .value = own, .is_in_study = false, .next = next, .owner = owner.name});
  return index;
}

}  // namespace

NodeId delayed_field(Model& model, u32 field, NodeId steps, Delay delay) {
  Graph& graph = model.graph;
  return by_stage(model, model.stages, [&](u32 stage) {
    if (stage == 0) return past_node(model, field, steps, delay.longest);
    const u32 record = record_of_stage(model, field, stage);
    if (delay.longest == 1) return field_node(model, record);
    const NodeId one_less = graph.apply(Op::subtract, {steps, graph.constant(1)});
    const NodeId lag = graph.apply(Op::max, {one_less, graph.constant(0)});
    const NodeId earlier = past_node(model, record, lag, delay.longest - 1);
    return delay.shortest > 1 ? earlier : graph.apply(Op::where, {lag, earlier, field_node(model, record)});
  });
}

}  // namespace gcmap::model
