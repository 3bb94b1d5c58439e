#include "model/stage_history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "model/stages.hpp"

namespace gcmap::model {
namespace {

NodeId from_history(Model& model, u32 field, NodeId steps, u64 longest) {
  model.fields[field].history = std::max(model.fields[field].history, std::bit_ceil(longest + 1));
  return past_node(model, field, steps);
}

// The field that takes the value of `field` when this stage ends. At t it holds that of the step before.
u32 history_of_stage(Model& model, u32 field, u32 stage) {
  const u32 index = add_stepped_field(model, Field::Role::stage_history, field, fmt::format("stage {}", stage));
  model.fields[index].next = at_stage(model, stage, field_node(model, field), model.fields[index].value);
  return index;
}

}  // namespace

NodeId delayed_field(Model& model, u32 field, NodeId steps, Delay delay) {
  Graph& graph = model.graph;
  return by_stage(model, model.stages, [&](u32 stage) {
    if (stage == 0) return from_history(model, field, steps, delay.longest);
    const u32 of_stage = history_of_stage(model, field, stage);
    if (delay.longest == 1) return field_node(model, of_stage);
    const NodeId one_less = graph.apply(Op::subtract, {steps, graph.constant(1)});
    const NodeId lag = graph.apply(Op::max, {one_less, graph.constant(0)});
    const NodeId earlier = from_history(model, of_stage, lag, delay.longest - 1);
    return delay.shortest > 1 ? earlier : graph.apply(Op::where, {lag, earlier, field_node(model, of_stage)});
  });
}

}  // namespace gcmap::model
