// All formulas of a model as one directed acyclic graph of operations, in which equal subexpressions share a node.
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

// The operands of a node have smaller ids than the node, so evaluating in ascending order of id is always valid.
using NodeId = u32;

// What a value varies with. Each scope includes those before it.
enum class Scope : std::uint8_t { constant, system, step, population, map };

struct Node {
  Op op = Op::constant;
  Precision precision = Precision::f64;  // of the result, and of every operand unless this is a conversion
  Scope scope = Scope::constant;         // at least the scope of every operand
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
  // If any operand is in single precision, the others are converted to it. Operations on constants are evaluated at
  // once, but nothing is reassociated, because that would change the rounding.
  NodeId apply(Op op, std::initializer_list<NodeId> operands);
  NodeId convert(NodeId id, Precision precision);

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  [[nodiscard]] NodeId size() const { return static_cast<NodeId>(nodes_.size()); }

  // The nodes that must be evaluated for `roots`: the roots and all that they depend on, in ascending order.
  [[nodiscard]] std::vector<NodeId> program(std::span<const NodeId> roots) const;

 private:
  NodeId intern(const Node& node);

  std::vector<Node> nodes_;
  std::map<std::array<u64, 5>, NodeId> ids_;
};

}  // namespace gcmap::formula

// These are used throughout gcmap, so they are also available without the prefix formula::.
namespace gcmap {
using formula::Graph;
using formula::Node;
using formula::NodeId;
using formula::Scope;
}  // namespace gcmap
