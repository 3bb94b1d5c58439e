#include "cpu/fused_step.hpp"

#include <algorithm>

#include "cpu/columns.hpp"
#include "engine/carried.hpp"
#include "model/stages.hpp"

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

// Expresses values at the next stage, which in a map is t + 1, through the state at the present one. The interpreter
// would take a loop for each choice between the stages, so each stage gets formulas of its own.
class NextStage {
 public:
  NextStage(const Model& model, Graph& graph, u32 stage, const std::map<NodeId, Operand>& inputs)
      : model_(model), graph_(graph), stage_(stage), inputs_(inputs) {}

  [[nodiscard]] bool is_last_stage() const { return stage_ + 1 == model_.stages; }

  // `next` is the next value of an array or a field.
  NodeId assigned(NodeId next) {
    if (model_.stages == 1) return next;
    return model::branch_of_stage(graph_, next, stage_, [&](NodeId id) { return inputs_.contains(id); });
  }

  std::vector<Sink> moved(std::vector<Sink> sinks) {
    std::vector<NodeId> roots(sinks.size());
    std::ranges::transform(sinks, roots.begin(), &Sink::node);
    std::vector<NodeId> ahead(graph_.size());
    for (const NodeId id : graph_.program(roots)) ahead[id] = moved(id, ahead);
    for (Sink& sink : sinks) sink.node = ahead[sink.node];
    return sinks;
  }

 private:
  // `ahead` must already hold the node's operands at the next stage.
  NodeId moved(NodeId id, const std::vector<NodeId>& ahead) {
    Node node = graph_[id];
    const bool is_index = node.op == Op::map_index || node.op == Op::population;
    if (node.scope <= Scope::system || is_index) return id;
    if (node.op == Op::array) return assigned(model_.arrays[node.index].next.value_or(id));
    if (node.op == Op::field) return assigned(model_.fields[node.index].next.value());  // a term has only stepped ones
    if (node.op == Op::is_stage) return graph_.constant(node.index == (stage_ + 1) % model_.stages ? 1 : 0);
    if (!formula::is_input(node.op)) return model::with_operands(graph_, id, ahead);
    node.offset = is_last_stage() ? 1 : 0;
    return graph_.input(node);
  }

  const Model& model_;
  Graph& graph_;
  u32 stage_;
  const std::map<NodeId, Operand>& inputs_;
};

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

FusedStep fuse_step(const Model& model, Graph& graph, TileWork terms, u64 carried_bytes, u32 stage) {
  const ColumnLayout columns(model);
  TileWork step{.inputs = terms.inputs};
  const model::Pass& pass = model.passes[kUpdatePass];
  for (const u32 h : pass.halo_values) {
    terms.sinks.push_back(Sink::store(model.halo_values[h], columns.next_halo_values + h));
    if (model.graph[model.halo_values[h]].scope == Scope::map)
      step.inputs.try_emplace(model.halo_values[h], Operand{columns.halo_values + h});
  }
  for (const u32 w : pass.windows) terms.sinks.push_back(Sink::store(model.windows[w].term, columns.window_terms + w));
  const std::vector<NodeId> carried = carried_within(model, carried_bytes);
  for (u32 c = 0; c < carried.size(); ++c) {
    terms.sinks.push_back(Sink::store(carried[c], columns.carried + c));
    step.inputs[carried[c]] = {columns.carried + c};
  }
  NextStage next(model, graph, stage, step.inputs);
  for (const auto& [array, value] : pass.assignments) {
    const NodeId assigned = next.assigned(value);
    const bool is_unchanged = graph[assigned].op == Op::array && graph[assigned].index == array;
    if (is_unchanged || (next.is_last_stage() && model.arrays[array].is_temporary())) continue;
    step.sinks.push_back(Sink::store(assigned, columns.arrays + array));
  }
  std::ranges::copy(next.moved(terms.sinks), std::back_inserter(step.sinks));
  // In a flow, the next stage reads other arrays than this one.
  return {carried, std::move(terms), step, model.stages > 1 ? step : without_unread_arrays(graph, columns, step)};
}

}  // namespace gcmap::cpu
