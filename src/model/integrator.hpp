// Turns the rates of a flow into next values, by one of the Runge-Kutta methods of study/flow.hpp.
//
// Each stage is one update pass, so the engines form the fields and exchange the neighbours' values at every stage. A
// variable of the maps stays at t through the step, and has two temporaries: its value at the present stage, and the
// weighted sum of its rates so far. A common variable moves through the stages itself, and keeps its value at t in a
// temporary.
#pragma once

#include <map>

#include "model/model.hpp"

namespace gcmap::model {

// A variable is given as the node of its array or its field.
class Integrator {
 public:
  // Sets Model::stages, and adds dt to the parameters.
  Integrator(Model& model, const study::Flow& flow);

  [[nodiscard]] NodeId dt() const { return dt_; }
  // The steps since t at the present stage.
  NodeId offset();
  // The variable's value at the present stage.
  NodeId present_value(NodeId variable);

  // Returns the variable's value after the step, which is known at the last stage. All rates and fields must have been
  // formed before the first call.
  NodeId integrate(NodeId variable, NodeId rate);
  // Sets the next value of an integrated variable, which has `value` at t + 1.
  void assign(NodeId variable, NodeId value);

 private:
  NodeId apply(Op op, NodeId a, NodeId b) { return graph_.apply(op, {a, b}); }
  NodeId temporary(NodeId variable, std::string_view purpose);
  void set_next(NodeId target, NodeId value);

  Model& model_;
  Graph& graph_;
  study::Method method_;
  NodeId dt_;
  std::map<NodeId, NodeId> stage_arrays_;  // for each variable of the maps
  std::map<NodeId, NodeId> within_step_;   // each variable's next value before the last stage
};

}  // namespace gcmap::model
