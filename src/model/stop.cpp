#include "model/stop.hpp"

#include <algorithm>

#include "model/stages.hpp"
#include "model/system_value.hpp"

namespace gcmap::model {
namespace {

// The last values enter an accumulator in a step after the last t. In a chain that step must leave the state as it is,
// so there every system stops at the last t.
void stop_chains_with_accumulators(Model& model, const Study& study) {
  if (!study.continuation || std::ranges::count(model.arrays, Array::Role::accumulator, &Array::role) == 0) return;
  Graph& graph = model.graph;
  if (!model.stop) model.stop.emplace();
  model.stop->conditions.push_back(graph.apply(
      Op::less_equal, {graph.constant(double(study.last_t())), graph.input({.op = Op::time, .scope = Scope::step})}));
}

// A system that has diverged would never meet its conditions, and would keep its batch running. Asking the fields of
// the populations too would take a reduction over them at every step.
NodeId has_diverged(Model& model) {
  Graph& graph = model.graph;
  NodeId is_finite = graph.constant(1);
  for (u32 f = 0; f < model.fields.size(); ++f) {
    if (!model.fields[f].is_in_study || model.fields[f].by_population) continue;
    const NodeId size = graph.apply(Op::abs, {field_node(model, f)});
    is_finite = graph.apply(Op::both, {is_finite, graph.apply(Op::less, {size, graph.constant(ieee::infinity())})});
  }
  return graph.apply(Op::equal, {is_finite, graph.constant(0)});
}

}  // namespace

void complete_stop(Model& model, const Study& study) {
  stop_chains_with_accumulators(model, study);
  if (!model.stop) return;
  Stop& stop = *model.stop;
  stop.holds = has_diverged(model);
  for (const NodeId condition : stop.conditions) stop.holds = model.graph.apply(Op::either, {stop.holds, condition});
  for (u32 a = 0; a < model.arrays.size(); ++a) {
    const Array& array = model.arrays[a];
    if (!array.next || array.is_temporary()) continue;
    stop.last_update.push_back({a, array.role == Array::Role::accumulator ? *array.next : array_node(model, a)});
  }
}

u64 latest_end(const Model& model, const Study& study, const study::Point& point) {
  const auto is_known = [&](NodeId id) {
    const Node& node = model.graph[id];
    if (node.op == Op::time || node.op == Op::is_stage || !formula::is_input(node.op)) return true;
    return node.op != Op::origin && node.scope <= Scope::system;
  };
  u64 end = study.last_t();
  if (!model.stop) return end;
  for (const NodeId condition : model.stop->conditions) {
    if (std::ranges::all_of(model.graph.program({&condition, 1}), is_known))
      end = first_time_at(model, condition, point, {study.transient, end});
  }
  return end;
}

}  // namespace gcmap::model
