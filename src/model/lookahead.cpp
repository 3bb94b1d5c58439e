#include "model/lookahead.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formula/derivative.hpp"
#include "model/moment_fields.hpp"
#include "model/passes.hpp"
#include "model/steps_ahead.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"

namespace gcmap::model {
namespace {

// The errors grow exponentially with the degree of the moments. Up to this many, they are usually below 1e-12.
constexpr u64 kModestMoments = 12;

// A field's reduction stays true at every step if an observable, a histogram or the tangent has it too.
void mark_periodic_reductions(Model& model, const FieldInputs& inputs) {
  for (const u32 r : inputs.reductions) model.reductions[r].is_periodic = true;
  std::vector<NodeId> others;
  for (u32 f = 0; f < model.fields.size(); ++f) {
    if (!std::ranges::binary_search(inputs.fields, f)) others.push_back(model.fields[f].value);
  }
  for (const Scalar& series : model.series) others.push_back(series.value);
  for (const Histogram& histogram : model.histograms) others.push_back(histogram.value);
  for (const Reduction& reduction : model.reductions) others.push_back(reduction.term);
  for (const NodeId id : model.graph.program(others)) {
    if (model.graph[id].op == Op::reduced) model.reductions[model.graph[id].index].is_periodic = false;
  }
}

// Makes the study's fields use the moments.
class Predictor {
 public:
  explicit Predictor(Closure& closure)
      : terms_(closure.terms), model_(closure.model), graph_(model_.graph), moments_(closure) {}

  Accuracy predict(u32 field) {
    const Accuracy accuracy = track_accuracy(field);
    model_.fields[field].value = with_predictions(model_.fields[field].value);
    return accuracy;
  }

 private:
  NodeId apply(Op op, NodeId a, NodeId b) { return graph_.apply(op, {a, b}); }

  // A copy of a formula in which each reduction is predicted between the true sums.
  NodeId with_predictions(NodeId root) {
    std::map<NodeId, NodeId> copies;
    for (const NodeId id : graph_.program({&root, 1})) {
      Node node = graph_[id];
      for (size_t k = 0; k < node.operands().size(); ++k) node.operand[k] = copies.at(node.operand[k]);
      copies[id] = node.op == Op::reduced ? by_steps_ahead(model_, id, moments_.predicted_sum(terms_.at(node.index)))
                                          : graph_.input(node);
    }
    return copies.at(root);
  }

  // The size of a formula at the steps with true sums, and at the others. Each of its sums adds its own size, times the
  // formula's slope with respect to it.
  std::pair<NodeId, NodeId> sizes_of(NodeId formula) {
    const std::vector<NodeId> program = graph_.program({&formula, 1});
    std::vector<NodeId> at_zero, later;
    for (const NodeId sum : program) {
      if (graph_[sum].op != Op::reduced) continue;
      const auto of_input = [&](NodeId id) { return id == sum ? formula::Slope(graph_.constant(1)) : std::nullopt; };
      const NodeId slope = with_predictions(formula::Derivative(graph_, of_input, program).or_zero(formula));
      const NodeId weight = graph_.apply(Op::abs, {slope});
      // The slope of a square root is infinite where its sum is 0, and chain_multiply makes that product 0.
      const Op multiply = graph_[slope].scope == Scope::step ? Op::chain_multiply : Op::multiply;
      const Polynomial& term = terms_.at(graph_[sum].index);
      at_zero.push_back(apply(multiply, weight, moments_.true_size(term)));
      later.push_back(apply(multiply, weight, moments_.predicted_size(term)));
    }
    Algebra algebra(graph_);
    return {algebra.sum(at_zero), algebra.sum(later)};
  }

  Accuracy track_accuracy(u32 field) {
    const std::string name = model_.fields[field].name;
    const Accuracy accuracy{field, add_hidden_field(model_, "true size of " + name),
                            add_hidden_field(model_, "predicted size of " + name),
                            add_hidden_field(model_, "tolerance of " + name)};
    const auto [true_size, predicted_size] = sizes_of(model_.fields[field].value);
    const NodeId true_before = previous_value(model_, accuracy.true_size);
    const NodeId predicted_before = previous_value(model_, accuracy.predicted_size);
    const NodeId exceeded_before = previous_value(model_, accuracy.was_exceeded);

    const NodeId largest_true = apply(Op::max, true_before, true_size);
    const NodeId largest_predicted = apply(Op::max, predicted_before, predicted_size);
    const NodeId allowed =
        apply(Op::multiply, largest_true, graph_.constant(Accuracy::kTolerance / Accuracy::kRounding));
    const NodeId exceeded = apply(Op::either, exceeded_before, apply(Op::less, allowed, predicted_before));
    // A size is infinite where the formula's slope is, as for sqrt at 0. Any later error would be small beside that.
    const NodeId is_finite = apply(Op::less, true_size, graph_.constant(ieee::infinity()));
    const NodeId largest_finite = graph_.apply(Op::where, {is_finite, largest_true, true_before});
    model_.fields[accuracy.true_size].value = by_steps_ahead(model_, largest_finite, true_before);
    model_.fields[accuracy.predicted_size].value = by_steps_ahead(model_, predicted_before, largest_predicted);
    model_.fields[accuracy.was_exceeded].value = by_steps_ahead(model_, exceeded, exceeded_before);
    return accuracy;
  }

  const std::map<u32, Polynomial>& terms_;
  Model& model_;
  Graph& graph_;
  MomentFields moments_;
};

std::vector<Accuracy> add_predictions(Closure& closure, const FieldInputs& inputs) {
  closure.model.lookahead = closure.lookahead;
  mark_periodic_reductions(closure.model, inputs);
  Predictor predictor(closure);
  std::vector<Accuracy> accuracies;
  accuracies.reserve(inputs.fields.size());
  for (const u32 field : inputs.fields) accuracies.push_back(predictor.predict(field));
  return accuracies;
}

}  // namespace

u32 lookahead_of(const Study& study) {
  const study::Value* value = study.document["run"].find("lookahead");
  return value != nullptr ? u32(value->whole) : 1;
}

std::vector<Accuracy> add_lookahead(Model& model, const Study& study) {
  const u32 lookahead = lookahead_of(study);
  if (lookahead == 1) return {};
  const FieldInputs inputs(model);
  if (inputs.fields.empty()) return {};

  const study::Location& location = study.document["run"]["lookahead"].location;
  if (const std::optional<Obstacle> obstacle = find_obstacle(model, inputs))
    study::reject(location, "run.lookahead cannot be used with " + obstacle->cause, obstacle->hint);
  Closure closure = close_moments(model, inputs, lookahead, study::limits::kMoments);
  if (closure.lookahead < lookahead) {
    study::reject(location, fmt::format("run.lookahead = {} needs {}", lookahead, closure.excess),
                  closure.lookahead > 1 ? fmt::format("the largest that fits this model is {}", closure.lookahead)
                                        : "no lookahead fits this model; remove run.lookahead");
  }
  std::vector<Accuracy> accuracies = add_predictions(closure, inputs);
  model = std::move(closure.model);
  return accuracies;
}

std::optional<Model> with_modest_lookahead(const Model& model) {
  const FieldInputs inputs(model);
  if (inputs.fields.empty() || find_obstacle(model, inputs)) return std::nullopt;
  const u32 largest = close_moments(model, inputs, study::limits::kLookahead, kModestMoments).lookahead;
  if (largest == 1) return std::nullopt;
  Closure closure = close_moments(model, inputs, largest, kModestMoments);
  add_predictions(closure, inputs);
  closure.model.passes = build_passes(closure.model);
  return std::move(closure.model);
}

}  // namespace gcmap::model
