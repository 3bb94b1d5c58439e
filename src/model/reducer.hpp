// Expresses the reductions of the formula language through the three that the engines implement: sum, min and max.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "formula/syntax.hpp"
#include "model/passes.hpp"

namespace gcmap::model {

class Reducer {
 public:
  struct Call {
    formula::Syntax::Kind kind = formula::Syntax::Kind::sum;
    NodeId term = 0;
    std::optional<NodeId> condition;
    bool at_start = false;
    bool by_population = false;
  };

  explicit Reducer(Model& model) : model_(model), graph_(model.graph), order_(model) {}

  // Whether the call stays within the number of passes that the formula language allows in a step.
  bool fits(const Call& call);
  // Returns the node for the result of the call. Equal reductions are computed only once.
  NodeId reduce(Call call);

 private:
  NodeId primitive(Combine kind, NodeId term, const Call& call);
  NodeId count(const Call& call);
  NodeId mean(NodeId term, const Call& call);
  NodeId extreme(Combine kind, const Call& call);

  Model& model_;
  Graph& graph_;
  std::map<std::tuple<Combine, NodeId, bool, bool>, u32> known_;  // by the first members of the Reduction
  PassOrder order_;
};

}  // namespace gcmap::model
