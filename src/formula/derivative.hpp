// Forward-mode derivatives of a graph's nodes, as further nodes of that graph.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "formula/graph.hpp"

namespace gcmap::formula {

// A derivative; none stands for zero, so that it costs no operation.
using Slope = std::optional<NodeId>;

// The derivative along one direction. At a kink it is that of one side: `abs` has slope 1 at 0, and `min` and `max`
// follow their first operand in a tie. Comparisons, `sign`, `floor` and `ceil` have none.
//
// Where a function is flat or its argument's slope is 0, the slope is 0 even if a value in between is infinite.
class Derivative {
 public:
  // `of_input` gives the slope of each input but the constants, and is asked once for each.
  // It may add nodes to the graph, and may call `of`. `sources` are the nodes through which slopes will pass.
  Derivative(Graph& graph, std::function<Slope(NodeId)> of_input, std::span<const NodeId> sources = {});

  Slope of(NodeId id);  // in the node's precision
  NodeId or_zero(NodeId id);
  // Whether `of` has found a slope for the node.
  [[nodiscard]] bool varies(NodeId id) const { return known_.contains(id) && known_.at(id); }

 private:
  Slope chain_rule(NodeId id);

  Graph& graph_;
  std::function<Slope(NodeId)> of_input_;
  bool has_roots_;  // whose slope is infinite where their value is finite
  std::map<NodeId, Slope> known_;
};

}  // namespace gcmap::formula
