#include "cpu/fused_step.hpp"

#include <algorithm>

#include "cpu/columns.hpp"
#include "engine/carried.hpp"

namespace gcmap::cpu {
namespace {

// Returns as many of the values worth carrying as fit into `bytes` per map.
std::vector<NodeId> carried_within(const Model& model, u64 bytes) {
  std::vector<NodeId> carried;
  for (const NodeId id : engine::choose_carried(model, engine::Storage::memory)) {
    const u64 size = formula::bytes_of(model.graph[id].precision);
    if (size > bytes) continue;
    bytes -= size;
    carried.push_back(id);
  }
  return carried;
}

// Returns a node for the value of `id` at t + 1, expressed through the state at t. `ahead` must already hold such a
// node for each of its operands.
NodeId at_next_step(const Model& model, Graph& graph, NodeId id, const std::vector<NodeId>& ahead) {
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

void add_sinks_at_next_step(const Model& model, Graph& graph, const TileWork& terms, TileWork& step) {
  std::vector<NodeId> roots(terms.sinks.size());
  std::ranges::transform(terms.sinks, roots.begin(), &Sink::node);
  std::vector<NodeId> ahead(graph.size());
  for (const NodeId id : graph.program(roots)) ahead[id] = at_next_step(model, graph, id, ahead);
  for (Sink sink : terms.sinks) {
    sink.node = ahead[sink.node];
    step.sinks.push_back(sink);
  }
}

// Removes the stores of the arrays that the next step does not read.
TileWork without_unread_arrays(const Graph& graph, const ColumnLayout& columns, TileWork step) {
  const std::vector<NodeId> read = program_of(graph, step).read;
  std::erase_if(step.sinks, [&](const Sink& sink) {
    return sink.kind == Sink::Kind::store && sink.index < columns.halo_values &&
           std::ranges::none_of(read, [&](NodeId id) { return step.inputs.at(id).base == sink.index; });
  });
  return step;
}

}  // namespace

FusedStep fuse_step(const Model& model, Graph& graph, TileWork terms, u64 carried_bytes) {
  const ColumnLayout columns(model);
  TileWork step{.inputs = terms.inputs};
  const model::Pass& pass = model.passes[kUpdatePass];
  for (const auto& [array, value] : pass.assignments) step.sinks.push_back(Sink::store(value, columns.arrays + array));
  for (const u32 h : pass.halo_values) {
    terms.sinks.push_back(Sink::store(model.halo_values[h], columns.next_halo_values + h));
    if (model.graph[model.halo_values[h]].scope == Scope::map)
      step.inputs.try_emplace(model.halo_values[h], Operand{columns.halo_values + h});
  }
  const std::vector<NodeId> carried = carried_within(model, carried_bytes);
  for (u32 c = 0; c < carried.size(); ++c) {
    terms.sinks.push_back(Sink::store(carried[c], columns.carried + c));
    step.inputs[carried[c]] = {columns.carried + c};
  }
  add_sinks_at_next_step(model, graph, terms, step);
  return {carried, std::move(terms), step, without_unread_arrays(graph, columns, step)};
}

}  // namespace gcmap::cpu
