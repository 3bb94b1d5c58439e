// The language's reductions as formulas around the engines' three: sum, min and max.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "formula/syntax.hpp"
#include "model/model.hpp"

namespace gcmap::model {

class Reducer {
 public:
  struct Call {
    formula::Syntax::Kind kind = formula::Syntax::Kind::sum;
    NodeId term = 0;
    std::optional<NodeId> condition;
    bool at_start = false;
  };

  explicit Reducer(Model& model) : model_(model), graph_(model.graph) {}

  // Whether a step has enough passes over the maps for it.
  bool fits(const Call& call);
  // Equal reductions are formed once, each in the earliest pass that has what it needs.
  NodeId reduce(Call call);

 private:
  NodeId primitive(Combine kind, NodeId term, const Call& call);
  NodeId count(const Call& call);
  NodeId mean(NodeId term, const Call& call);
  NodeId extreme(Combine kind, const Call& call);
  int passes_before(NodeId id);

  Model& model_;
  Graph& graph_;
  std::map<std::tuple<Combine, Stage, NodeId>, u32> known_;
  std::vector<int> passes_;  // of the first nodes
};

}  // namespace gcmap::model
