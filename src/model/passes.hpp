// Orders the work of a step into passes over the maps. This is the only place that decides that order.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// Finds after which pass each value of a step is known. A reduction is computed in the earliest pass in which all
// inputs of its term are known. Nodes may be added to the model while this object is in use.
class PassOrder {
 public:
  explicit PassOrder(const Model& model) : model_(model) {}

  // The last pass whose results the node needs. kStartPass means that it is known when a step begins.
  int known_after(NodeId root);

 private:
  [[nodiscard]] bool is_stepped(const Node& node) const {
    return node.op == Op::field && model_.fields[node.index].next;
  }
  [[nodiscard]] std::vector<NodeId> inputs_of(const Node& node) const;

  const Model& model_;
  std::vector<int> known_after_;  // for each node; negative until it has been computed
};

// The value for Model::passes. It must be built again after any change to the model.
std::vector<Pass> build_passes(const Model& model);

// The nodes that a pass always computes for each map after its assignments: halo values and terms.
std::vector<NodeId> outputs_of(const Model& model, const Pass& pass);
// The values of the pass's histograms.
std::vector<NodeId> counted_in(const Model& model, const Pass& pass);

// Whether the histogram counts a value of each map, and not one value of the whole system.
bool counts_maps(const Model& model, const Histogram& histogram);

}  // namespace gcmap::model
