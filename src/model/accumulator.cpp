#include "model/accumulator.hpp"

#include <algorithm>
#include <stdexcept>

#include "model/stages.hpp"

namespace gcmap::model {

void add_accumulator(Model& model, std::string name, NodeId value, Op op, double neutral) {
  const auto has_name = [&](const Array& array) {
    return array.role == Array::Role::accumulator && array.name == name;
  };
  if (std::ranges::any_of(model.arrays, has_name)) throw std::logic_error("two accumulators are named '" + name + "'");

  Graph& graph = model.graph;
  const NodeId term = graph.convert(value, Precision::f64);
  const NodeId initial = graph.constant(neutral);
  const NodeId is_past_transient =
      graph.apply(Op::less_equal, {graph.input({.op = Op::transient, .scope = Scope::system}),
                                   graph.input({.op = Op::time, .scope = Scope::step})});
  const NodeId so_far = graph.input({.op = Op::array, .scope = Scope::map, .index = u32(model.arrays.size())});
  const NodeId next = graph.apply(op, {so_far, graph.apply(Op::where, {is_past_transient, term, initial})});
  model.arrays.push_back({.name = std::move(name),
                          .role = Array::Role::accumulator,
                          .initial = initial,
                          .next = at_first_stage(model, next, so_far)});
}

}  // namespace gcmap::model
