#include "engine/carried.hpp"

#include <algorithm>

#include "formula/cost.hpp"
#include "model/passes.hpp"

namespace gcmap::engine {
namespace {

bool is_sine_or_cosine(const Node& node) { return node.op == Op::sin || node.op == Op::cos; }

// Returns those of `nodes` for which `is_wanted` holds, and those that depend on one of them. `nodes` must be in
// ascending order. The sine and the cosine of an angle are computed together, so if one is found, both are returned.
template <class Predicate>
std::set<NodeId> with_dependants(const Graph& graph, const std::vector<NodeId>& nodes, const Predicate& is_wanted) {
  std::set<NodeId> found;
  std::set<NodeId> angles;
  const auto is_found = [&](NodeId id) { return found.contains(id); };
  for (const NodeId id : nodes) {
    if (!is_wanted(graph[id]) && std::ranges::none_of(graph[id].operands(), is_found)) continue;
    found.insert(id);
    if (is_sine_or_cosine(graph[id])) angles.insert(graph[id].operand[0]);
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_sine_or_cosine(graph[id]) && angles.contains(graph[id].operand[0])) found.insert(id);
  }
  return found;
}

}  // namespace

bool is_stored_anyway(const Model& model, NodeId id, Storage storage) {
  const Node& node = model.graph[id];
  if (storage == Storage::registers) return node.op == Op::array && !model.arrays[node.index].next;
  return node.op == Op::array || std::ranges::count(model.halo_values, id) > 0;
}

std::vector<NodeId> choose_carried(const Model& model, Storage storage) {
  const Graph& graph = model.graph;
  const StepRoots roots(model, storage);
  const std::vector<NodeId> prepared = map_program(graph, roots.prepare).computed;
  std::vector<NodeId> users = roots.update;
  if (storage == Storage::registers) {
    for (const auto* more : {&roots.later, &roots.counted_later}) users.insert(users.end(), more->begin(), more->end());
  }

  // The values that `users` would read instead of computing, if the arrays were available, and also the prepared values
  // that satisfy `is_offered` or depend on one that does.
  const auto read_with = [&](const auto& is_offered) {
    std::set<NodeId> available = with_dependants(graph, prepared, is_offered);
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (graph[id].op == Op::array || is_stored_anyway(model, id, storage)) available.insert(id);
    }
    return map_program(graph, users, available).read;
  };

  std::vector<NodeId> carried;
  if (storage == Storage::registers) {
    // Registers are too scarce for values that can be computed again from the map's index alone.
    carried = read_with([](const Node& node) { return node.op == Op::array || formula::is_draw(node.op); });
  } else {
    // Storing an expensive value is always cheaper than computing it twice. Storing a cheap one pays only if it
    // replaces an array, which then need not be stored; but a later reduction would read that array at every step.
    // A flow stores all its arrays anyway.
    carried = read_with([](const Node&) { return true; });
    const bool reduces_again =
        std::ranges::any_of(model.later_passes(), [](const model::Pass& pass) { return !pass.reductions.empty(); });
    if (reduces_again || model.stages > 1 || carried.size() > read_with([](const Node&) { return false; }).size())
      carried = read_with(formula::is_expensive);
  }
  std::erase_if(carried, [&](NodeId id) { return is_stored_anyway(model, id, storage); });
  return carried;
}

MapProgram map_program(const Graph& graph, std::vector<NodeId> roots, const std::set<NodeId>& available) {
  std::set<NodeId> computed;
  std::set<NodeId> read;
  while (!roots.empty()) {
    const NodeId id = roots.back();
    roots.pop_back();
    if (graph[id].scope != Scope::map) continue;
    if (available.contains(id)) {
      read.insert(id);
    } else if (computed.insert(id).second) {
      roots.insert(roots.end(), graph[id].operands().begin(), graph[id].operands().end());
    }
  }
  return {{computed.begin(), computed.end()}, {read.begin(), read.end()}};
}

StepRoots::StepRoots(const Model& model, Storage storage)
    : prepare(model::outputs_of(model, model.passes[kUpdatePass])) {
  for (const model::Assignment& assignment : model.passes[kUpdatePass].assignments) update.push_back(assignment.value);
  for (const model::Pass& pass : model.later_passes()) {
    std::ranges::copy(model::outputs_of(model, pass), std::back_inserter(later));
    std::ranges::copy(model::counted_in(model, pass), std::back_inserter(counted_later));
  }
  if (storage == Storage::memory) return;
  if (model.stop) {
    for (const model::Assignment& assignment : model.stop->last_update) update.push_back(assignment.value);
  }
  for (std::vector<NodeId>* roots : {&update, &later, &counted_later}) {
    for (const NodeId id : map_program(model.graph, *roots).computed) {
      if (model.graph[id].op == Op::neighbour) roots->push_back(model.halo_values[model.graph[id].index]);
    }
  }
}

}  // namespace gcmap::engine
