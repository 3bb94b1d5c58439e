// Forward-mode automatic differentiation. The derivatives of a graph's nodes are added to that graph as new nodes.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "formula/graph.hpp"

namespace gcmap::formula {

// The node that holds a derivative. It is empty if the derivative is identically zero, which then needs no operations.
using Slope = std::optional<NodeId>;

// A directional derivative. At a kink it is one-sided: `abs` has the derivative 1 at 0, and `min` and `max` follow
// their first operand in a tie, as does `clip`. Comparisons, `sign`, `floor`, `ceil` and `round` have the derivative 0,
// and so has `hypot` at the origin.
//
// Where a function is flat, or the derivative of its argument is 0, the result is 0 even if an intermediate value is
// infinite.
class Derivative {
 public:
  // `of_input` gives the derivative of each input node other than a constant, and is called once for each. It may add
  // nodes to the graph, and may call `of`. `sources` are the nodes that will be differentiated, with everything that
  // they depend on; they are searched for the operations that `has_roots_` names.
  Derivative(Graph& graph, std::function<Slope(NodeId)> of_input, std::span<const NodeId> sources = {});

  Slope of(NodeId id);  // in the node's precision
  NodeId or_zero(NodeId id);
  // Whether `of` has visited the node and found a derivative that is not identically zero.
  [[nodiscard]] bool varies(NodeId id) const { return known_.contains(id) && known_.at(id); }

 private:
  Slope chain_rule(NodeId id);

  Graph& graph_;
  std::function<Slope(NodeId)> of_input_;
  // Whether `sources` include sqrt, a power, asin or acos, whose derivative can be infinite at a finite value.
  bool has_roots_;
  std::map<NodeId, Slope> known_;
};

}  // namespace gcmap::formula
