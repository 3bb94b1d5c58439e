#include "model/steps_ahead.hpp"

#include <algorithm>

namespace gcmap::model {
namespace {

// The operand that a node from `where_steps_ahead` selects. Returns nothing for any other node.
std::optional<NodeId> branch_taken(const Graph& graph, const Node& node, u32 steps) {
  if (node.op != Op::where) return std::nullopt;
  const Node& condition = graph[node.operand[0]];
  if (condition.op != Op::equal || graph[condition.operand[0]].op != Op::steps_ahead) return std::nullopt;
  return node.operand[graph[condition.operand[1]].value == steps ? 1 : 2];
}

}  // namespace

NodeId where_steps_ahead(Graph& graph, u32 steps, NodeId then, NodeId otherwise) {
  const NodeId steps_ahead = graph.input({.op = Op::steps_ahead, .scope = Scope::step});
  return graph.apply(Op::where, {graph.apply(Op::equal, {steps_ahead, graph.constant(steps)}), then, otherwise});
}

// Only the shorter of the two ranges of steps gets comparisons.
NodeId by_steps_ahead(Model& model, NodeId at_zero, NodeId later, u32 last) {
  const NodeId zero = model.graph.constant(0);
  const bool is_mostly_later = 2 * last >= model.lookahead - 1;
  NodeId value = is_mostly_later ? later : zero;
  for (u32 steps = model.lookahead - 1; steps > 0; --steps) {
    if ((steps <= last) != is_mostly_later)
      value = where_steps_ahead(model.graph, steps, is_mostly_later ? zero : later, value);
  }
  return where_steps_ahead(model.graph, 0, at_zero, value);
}

std::vector<NodeId> fields_at_steps_ahead(const Model& model, Graph& graph, u32 steps) {
  std::vector<NodeId> values(model.fields.size());
  std::ranges::transform(model.fields, values.begin(), &Field::value);
  std::vector<NodeId> copies(graph.size());
  for (const NodeId id : graph.program(values)) {
    Node node = graph[id];
    const std::optional<NodeId> taken = branch_taken(graph, node, steps);
    for (size_t k = 0; k < node.operands().size(); ++k) node.operand[k] = copies[node.operand[k]];
    copies[id] = taken ? copies[*taken] : graph.input(node);
  }
  for (NodeId& value : values) value = copies[value];
  return values;
}

std::vector<NodeId> scalars_at_steps_ahead(const Model& model, u32 steps) {
  const Graph& graph = model.graph;
  std::vector<bool> needed(graph.size());
  for (const Field& field : model.fields) needed[field.next.value_or(field.value)] = true;
  for (const Scalar& series : model.series) needed[series.value] = true;
  std::vector<NodeId> scalars;
  for (NodeId id = graph.size(); id-- > 0;) {
    if (!needed[id] && graph[id].scope != Scope::map) continue;
    if (const std::optional<NodeId> taken = branch_taken(graph, graph[id], steps)) {
      needed[*taken] = true;
      continue;
    }
    if (graph[id].scope == Scope::step) scalars.push_back(id);
    for (const NodeId operand : graph[id].operands()) needed[operand] = true;
  }
  return scalars;
}

}  // namespace gcmap::model
