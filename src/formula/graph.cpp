#include "formula/graph.hpp"

#include <algorithm>

namespace gcmap::formula {

NodeId Graph::constant(double value) { return intern({.value = value}); }

NodeId Graph::input(const Node& node) { return intern(node); }

NodeId Graph::apply(Op op, std::initializer_list<NodeId> operands) {
  const bool single = std::ranges::any_of(operands, [&](NodeId id) { return nodes_[id].precision == Precision::f32; });
  Node node{.op = op, .precision = single ? Precision::f32 : Precision::f64};
  std::array<double, 3> values{};
  for (size_t k = 0; k < operands.size(); ++k) {
    node.operand[k] = convert(std::data(operands)[k], node.precision);
    node.scope = std::max(node.scope, nodes_[node.operand[k]].scope);
    values[k] = nodes_[node.operand[k]].value;
  }
  if (node.scope != Scope::constant) return intern(node);
  return intern({.precision = node.precision, .value = evaluate(op, node.precision, values)});
}

NodeId Graph::convert(NodeId id, Precision precision) {
  const Node from = nodes_[id];
  if (from.precision == precision) return id;
  const Op op = precision == Precision::f32 ? Op::narrow : Op::widen;
  if (from.op == Op::constant)
    return intern({.precision = precision, .value = evaluate(op, precision, {&from.value, 1})});
  return intern({.op = op, .precision = precision, .scope = from.scope, .operand = {id}});
}

std::vector<NodeId> Graph::program(std::span<const NodeId> roots) const {
  std::vector<bool> needed(nodes_.size());
  for (const NodeId root : roots) needed[root] = true;
  std::vector<NodeId> ids;
  for (NodeId id = size(); id-- > 0;) {
    if (!needed[id]) continue;
    ids.push_back(id);
    for (const NodeId operand : nodes_[id].operands()) needed[operand] = true;
  }
  std::ranges::reverse(ids);
  return ids;
}

NodeId Graph::intern(const Node& node) {
  const std::array<u64, 5> key{u64(node.op) << 16 | u64(node.precision) << 8 | u64(node.scope),
                               u64(node.operand[0]) << 32 | node.operand[1], u64(node.operand[2]) << 32 | node.index,
                               u64(node.offset), ieee::to_bits(node.value)};
  const auto [entry, is_new] = ids_.try_emplace(key, size());
  if (is_new) nodes_.push_back(node);
  return entry->second;
}

}  // namespace gcmap::formula
