#include "model/carry_over.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "model/system_value.hpp"
#include "study/message.hpp"

namespace gcmap::model {
namespace {

// The draw is not `at_start`, so it is that of the t at which the system begins, and differs along the chain.
NodeId nudged(Model& model, u32 index, double nudge) {
  Graph& graph = model.graph;
  const Array& array = model.arrays[index];
  const NodeId draw = graph.input({.op = Op::normal, .scope = Scope::map, .index = u32(model.streams.size())});
  model.streams.push_back({.id = hash("nudge " + array.name)});
  const NodeId value =
      graph.input({.op = Op::array, .precision = array.precision, .scope = Scope::map, .index = index});
  return graph.apply(Op::add, {value, graph.apply(Op::multiply, {graph.constant(nudge), draw})});
}

void refuse_changing_dimension(const Model& model, const Study& study) {
  for (const Tangent::Part& part : model.tangent.value().fields) {
    if (std::ranges::count(axes_of(model, study, part.delays), study.continuation.value().axis) == 0) continue;
    study::reject(study.document["continuation"]["along"].location,
                  "[lyapunov] cannot be used with a continuation that changes a delay",
                  "each step of a delay is a dimension of the tangent vectors, so they could not be carried over");
  }
}

}  // namespace

void add_carry_over(Model& model, const Study& study) {
  if (model.tangent) refuse_changing_dimension(model, study);
  const double nudge = study.continuation.value().nudge;
  std::vector<Assignment> assignments;
  for (u32 a = 0; a < model.arrays.size(); ++a) {
    const Array& array = model.arrays[a];
    const bool is_kept = array.role == Array::Role::state || array.role == Array::Role::tangent;
    if (!is_kept && array.initial && !array.is_temporary()) assignments.push_back({a, *array.initial});
    if (array.role == Array::Role::state && nudge > 0) assignments.push_back({a, nudged(model, a, nudge)});
  }
  model.carry_over = std::move(assignments);
}

}  // namespace gcmap::model
