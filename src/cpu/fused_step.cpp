#include "cpu/fused_step.hpp"

#include <algorithm>

#include "cpu/columns.hpp"

namespace gcmap::cpu {
namespace {

// The nodes that `work` reads from columns, if it is also given those in `offered`.
std::vector<NodeId> columns_read(const Graph& graph, TileWork work, const std::vector<NodeId>& offered = {}) {
  for (const NodeId id : offered) work.given.try_emplace(id);
  std::vector<NodeId> nodes = map_nodes(graph, work);
  std::erase_if(nodes, [&](NodeId id) { return !work.given.contains(id); });
  return nodes;
}

// Those of `nodes`, which ascend, that need an elementary function or a draw.
std::vector<NodeId> expensive_nodes(const Graph& graph, std::vector<NodeId> nodes) {
  std::vector<bool> is_expensive(graph.size());
  for (const NodeId id : nodes) {
    is_expensive[id] = is_elementary(graph[id].op) || formula::is_draw(graph[id].op) ||
                       std::ranges::any_of(graph[id].operands(), [&](NodeId operand) { return is_expensive[operand]; });
  }
  std::erase_if(nodes, [&](NodeId id) { return !is_expensive[id]; });
  return nodes;
}

// Dear values are always worth a column. Cheap ones are if they only take the place of arrays.
std::vector<NodeId> choose_carried(const Model& model, const TileWork& terms, const TileWork& update, u64 bytes) {
  const Graph& graph = model.graph;
  const std::vector<NodeId> known = map_nodes(graph, terms);
  std::vector<NodeId> read = columns_read(graph, update, known);
  const bool is_observed = std::ranges::any_of(
      model.reductions, [](const model::Reduction& reduction) { return reduction.stage > model::Stage::fields; });
  if (is_observed || read.size() > columns_read(graph, update).size()) {
    read = columns_read(graph, update, expensive_nodes(graph, known));
  }
  std::vector<NodeId> carried;
  for (const NodeId id : read) {
    const u64 size = formula::bytes_of(graph[id].precision);
    if (update.given.contains(id) || size > bytes) continue;
    bytes -= size;
    carried.push_back(id);
  }
  return carried;
}

// A node at t + 1, in terms of the state at t, given the same for its operands.
NodeId a_step_ahead(const Model& model, Graph& graph, NodeId id, const std::vector<NodeId>& ahead) {
  Node node = graph[id];
  if (node.scope <= Scope::system || node.op == Op::map_index) return id;
  if (node.op == Op::array) return model.arrays[node.index].next.value_or(id);
  if (formula::is_input(node.op)) {
    node.offset = 1;
    return graph.input(node);
  }
  const auto [a, b, c] = node.operand;
  if (node.op == Op::narrow || node.op == Op::widen) return graph.convert(ahead[a], node.precision);
  if (node.operands().size() == 1) return graph.apply(node.op, {ahead[a]});
  if (node.operands().size() == 2) return graph.apply(node.op, {ahead[a], ahead[b]});
  return graph.apply(node.op, {ahead[a], ahead[b], ahead[c]});
}

void add_sinks_a_step_ahead(const Model& model, Graph& graph, const TileWork& terms, TileWork& step) {
  std::vector<NodeId> roots(terms.sinks.size());
  std::ranges::transform(terms.sinks, roots.begin(), &Sink::node);
  std::vector<NodeId> ahead(graph.size());
  for (const NodeId id : graph.program(roots)) ahead[id] = a_step_ahead(model, graph, id, ahead);
  for (Sink sink : terms.sinks) {
    sink.node = ahead[sink.node];
    step.sinks.push_back(sink);
  }
}

// The stores that a step must make even if only another step follows.
TileWork without_unread_arrays(const Graph& graph, const ColumnLayout& columns, TileWork step) {
  const std::vector<NodeId> read = columns_read(graph, step);
  std::erase_if(step.sinks, [&](const Sink& sink) {
    return sink.kind == Sink::Kind::store && sink.index < columns.halo_values &&
           std::ranges::none_of(read, [&](NodeId id) { return step.given.at(id).base == sink.index; });
  });
  return step;
}

}  // namespace

FusedStep fuse_step(const Model& model, Graph& graph, TileWork terms, u64 carried_bytes) {
  const ColumnLayout columns(model);
  TileWork step{.given = terms.given};
  for (u32 a = 0; a < model.arrays.size(); ++a) {
    if (const auto& next = model.arrays[a].next) step.sinks.push_back(Sink::store(*next, columns.arrays + a));
  }
  for (u32 e = 0; e < model.halo_values.size(); ++e) {
    terms.sinks.push_back(Sink::store(model.halo_values[e], columns.next_halo_values + e));
    if (model.graph[model.halo_values[e]].scope == Scope::map)
      step.given.try_emplace(model.halo_values[e], Operand{columns.halo_values + e});
  }
  const std::vector<NodeId> carried = choose_carried(model, terms, step, carried_bytes);
  for (u32 c = 0; c < carried.size(); ++c) {
    terms.sinks.push_back(Sink::store(carried[c], columns.carried + c));
    step.given[carried[c]] = {columns.carried + c};
  }
  add_sinks_a_step_ahead(model, graph, terms, step);
  return {carried, std::move(terms), step, without_unread_arrays(graph, columns, step)};
}

}  // namespace gcmap::cpu
