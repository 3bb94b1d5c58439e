// Formulas as one graph of operations, in which equal subexpressions are one node.
#pragma once

#include <array>
#include <compare>
#include <initializer_list>
#include <map>
#include <span>
#include <vector>

#include "formula/operation.hpp"
#include "kernels/shared/portable.hpp"

namespace gcmap::formula {

// A node's operands have smaller ids than it has, so ascending ids are an order of evaluation.
using NodeId = u32;

// How often a value changes: never, with the system, with the step too, or with the map.
enum class Scope : std::uint8_t { constant, system, step, map };

struct Node {
  Op op = Op::constant;
  Precision precision = Precision::f64;  // of the result and, conversions aside, of every operand
  Scope scope = Scope::constant;         // no narrower than any operand's
  std::array<NodeId, 3> operand{};
  u32 index = 0;
  int offset = 0;
  double value = 0;

  [[nodiscard]] std::span<const NodeId> operands() const { return std::span(operand).first(operand_count(op)); }
};

class Graph {
 public:
  NodeId constant(double value);
  NodeId input(const Node& node);
  // In single precision if any operand is, the others being narrowed. Constants are folded; nothing is reordered.
  NodeId apply(Op op, std::initializer_list<NodeId> operands);
  NodeId convert(NodeId id, Precision precision);

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  [[nodiscard]] NodeId size() const { return static_cast<NodeId>(nodes_.size()); }

  // The straight-line program for `roots`: they and all that they need, in ascending order.
  [[nodiscard]] std::vector<NodeId> program(std::span<const NodeId> roots) const;

 private:
  NodeId intern(const Node& node);

  std::vector<Node> nodes_;
  std::map<std::array<u64, 5>, NodeId> ids_;
};

}  // namespace gcmap::formula

// Most folders use these, so they go without their namespace.
namespace gcmap {
using formula::Graph;
using formula::Node;
using formula::NodeId;
using formula::Scope;
}  // namespace gcmap
