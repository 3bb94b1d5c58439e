#include "model/stages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/dependence.hpp"
#include "model/passes.hpp"

namespace gcmap::model {
namespace {

// The model with the formulas of one stage.
Model without_other_stages(Model model, u32 stage) {
  const auto select = [&](NodeId& id) { id = branch_of_stage(model.graph, id, stage, [](NodeId) { return false; }); };
  for (Array& array : model.arrays) {
    if (array.next) select(*array.next);
  }
  for (Field& field : model.fields) select(field.next ? *field.next : field.value);
  return model;
}

Scope scope_of(bool is_by_population) { return is_by_population ? Scope::population : Scope::step; }

}  // namespace

NodeId at_stage(Model& model, u32 stage, NodeId then, NodeId otherwise) {
  if (model.stages == 1 || then == otherwise) return then;
  const NodeId is_stage = model.graph.input({.op = Op::is_stage, .scope = Scope::step, .index = stage});
  return model.graph.apply(Op::where, {is_stage, then, otherwise});
}

NodeId at_first_stage(Model& model, NodeId then, NodeId otherwise) { return at_stage(model, 0, then, otherwise); }

NodeId at_last_stage(Model& model, NodeId then, NodeId otherwise) {
  return at_stage(model, model.stages - 1, then, otherwise);
}

NodeId by_stage(Model& model, u32 count, const std::function<NodeId(u32)>& value_at) {
  const NodeId last = value_at(count - 1);
  NodeId value = last;
  for (u32 stage = 0; stage + 1 < count; ++stage) {
    if (const NodeId own = value_at(stage); own != last) value = at_stage(model, stage, own, value);
  }
  return value;
}

NodeId array_node(Model& model, u32 array) {
  return model.graph.input(
      {.op = Op::array, .precision = model.arrays[array].precision, .scope = Scope::map, .index = array});
}

NodeId field_node(Model& model, u32 field) {
  return model.graph.input({.op = Op::field, .scope = scope_of(model.fields[field].by_population), .index = field});
}

NodeId past_node(Model& model, u32 field, NodeId steps) {
  const Scope scope = scope_of(model.fields[field].by_population);
  return model.graph.input({.op = Op::past, .scope = scope, .operand = {steps}, .index = field});
}

NodeId reduced_node(Model& model, u32 reduction) {
  const Scope scope = scope_of(model.reductions[reduction].by_population);
  return model.graph.input({.op = Op::reduced, .scope = scope, .index = reduction});
}

NodeId window_node(Model& model, NodeId term, NodeId radius) {
  const auto is_same = [&](const Window& window) { return window.term == term && window.radius == radius; };
  const auto index = u32(std::ranges::find_if(model.windows, is_same) - model.windows.begin());
  if (index == model.windows.size()) model.windows.push_back({term, radius});
  Graph& graph = model.graph;
  const NodeId maps = graph.apply(Op::add, {graph.apply(Op::add, {radius, radius}), graph.constant(1)});
  const NodeId reciprocal = graph.apply(Op::divide, {graph.constant(1), maps});
  return graph.input({.op = Op::window, .scope = Scope::map, .operand = {radius, reciprocal}, .index = index});
}

u32 add_temporary_array(Model& model, const std::string& owner, std::string_view purpose) {
  model.arrays.push_back({.name = fmt::format("{} of {}", purpose, owner),
                          .role = Array::Role::temporary,
                          .precision = model.precision,
                          .initial = model.graph.convert(model.graph.constant(0), model.precision),
                          .owner = owner});
  return u32(model.arrays.size() - 1);
}

u32 add_stepped_field(Model& model, Field::Role role, u32 owner, std::string_view purpose) {
  const auto index = u32(model.fields.size());
  const std::string name = fmt::format("{} of {}", purpose, model.fields[owner].name);
  const auto known = std::ranges::find(model.fields, name, &Field::name);
  if (known != model.fields.end()) return u32(known - model.fields.begin());
  model.fields.push_back({.name = name,
                          .before = model.graph.constant(0),
                          .is_in_study = false,
                          .role = role,
                          .by_population = model.fields[owner].by_population,
                          .owner = owner});
  model.fields[index].value = field_node(model, index);
  return index;
}

NodeId kept_from_first_stage(Model& model, u32 field) {
  const u32 kept = add_stepped_field(model, Field::Role::temporary, field, "start");
  model.fields[kept].next = at_first_stage(model, field_node(model, field), model.fields[kept].value);
  return model.fields[kept].value;
}

void mark_reductions_of_whole_steps(Model& model) {
  std::set<u32> needed;
  for (u32 stage = 1; stage < model.stages; ++stage) {
    const Model of_stage = without_other_stages(model, stage);
    for (const NodeId id : dependencies_of(of_stage, next_values(of_stage), false)) {
      if (of_stage.graph[id].op == Op::reduced) needed.insert(of_stage.graph[id].index);
    }
  }
  PassOrder order(model);
  for (u32 r = 0; model.stages > 1 && r < model.reductions.size(); ++r) {
    Reduction& reduction = model.reductions[r];
    reduction.is_periodic = !reduction.at_start && !reduction.by_population && !needed.contains(r) &&
                            order.known_after(reduction.term) == kStartPass;
  }
}

NodeId with_operands(Graph& graph, NodeId id, const std::vector<NodeId>& replacements) {
  const Node node = graph[id];
  const auto operand = [&](int k) { return replacements[node.operand[k]]; };
  if (node.op == Op::narrow || node.op == Op::widen) return graph.convert(operand(0), node.precision);
  if (node.operands().size() == 1) return graph.apply(node.op, {operand(0)});
  if (node.operands().size() == 2) return graph.apply(node.op, {operand(0), operand(1)});
  if (node.op == Op::where && graph[operand(0)].op == Op::constant)
    return operand(graph[operand(0)].value != 0 ? 1 : 2);
  return graph.apply(node.op, {operand(0), operand(1), operand(2)});
}

NodeId branch_of_stage(Graph& graph, NodeId root, u32 stage, const std::function<bool(NodeId)>& is_kept) {
  std::vector<NodeId> copies(graph.size());
  for (const NodeId id : graph.program({&root, 1})) {
    const Node node = graph[id];
    copies[id] = node.op == Op::is_stage                     ? graph.constant(node.index == stage ? 1 : 0)
                 : formula::is_input(node.op) || is_kept(id) ? id
                                                             : with_operands(graph, id, copies);
  }
  return copies[root];
}

}  // namespace gcmap::model
