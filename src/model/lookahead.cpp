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

  // Must be called for each of the study's fields in turn. Returns nothing for one that depends on no sum of its step.
  std::optional<Accuracy> predict(u32 field) {
    const NodeId formula = formulas_.emplace_back(with_fields_written_out(model_.fields[field].value));
    const auto is_sum = [&](NodeId id) { return graph_[id].op == Op::reduced; };
    if (std::ranges::none_of(graph_.program({&formula, 1}), is_sum)) return std::nullopt;
    const Accuracy accuracy = track_accuracy(field);
    model_.fields[field].value = with_predictions(model_.fields[field].value);
    return accuracy;
  }

 private:
  NodeId apply(Op op, NodeId a, NodeId b) { return graph_.apply(op, {a, b}); }

  // A copy of a formula in which each node with the operation `op` is replaced by replacement(node).
  NodeId substitute(NodeId root, Op op, const std::function<NodeId(NodeId)>& replacement) {
    std::map<NodeId, NodeId> copies;
    for (const NodeId id : graph_.program({&root, 1})) {
      Node node = graph_[id];
      for (size_t k = 0; k < node.operands().size(); ++k) node.operand[k] = copies.at(node.operand[k]);
      copies[id] = node.op == op ? replacement(id) : graph_.input(node);
    }
    return copies.at(root);
  }

  NodeId with_fields_written_out(NodeId root) {
    return substitute(root, Op::field, [&](NodeId id) {
      const u32 field = graph_[id].index;
      return model_.fields[field].next ? id : formulas_.at(field);
    });
  }

  NodeId with_predictions(NodeId root) {
    return substitute(root, Op::reduced, [&](NodeId sum) {
      return by_steps_ahead(model_, sum, moments_.predicted_sum(terms_.at(graph_[sum].index)));
    });
  }

  struct Sizes {
    NodeId at_true_sums;
    NodeId predicted;
    bool has_changing_slope;
  };

  // Each sum of a formula adds its own size, times the formula's slope with respect to it.
  Sizes sizes_of(NodeId formula) {
    bool has_changing_slope = false;
    const std::vector<NodeId> program = graph_.program({&formula, 1});
    std::vector<NodeId> at_zero, later;
    for (const NodeId sum : program) {
      if (graph_[sum].op != Op::reduced) continue;
      const auto of_input = [&](NodeId id) { return id == sum ? formula::Slope(graph_.constant(1)) : std::nullopt; };
      const NodeId slope = with_predictions(formula::Derivative(graph_, of_input, program).or_zero(formula));
      const NodeId weight = graph_.apply(Op::abs, {slope});
      // The slope of a square root is infinite where its sum is 0, and chain_multiply makes that product 0.
      const Op multiply = graph_[slope].scope == Scope::step ? Op::chain_multiply : Op::multiply;
      has_changing_slope |= graph_[slope].scope == Scope::step;
      const Polynomial& term = terms_.at(graph_[sum].index);
      at_zero.push_back(apply(multiply, weight, moments_.true_size(term)));
      later.push_back(apply(multiply, weight, moments_.predicted_size(term)));
    }
    Algebra algebra(graph_);
    return {algebra.sum(at_zero), algebra.sum(later), has_changing_slope};
  }

  Accuracy track_accuracy(u32 field) {
    const std::string name = model_.fields[field].name;
    const Accuracy accuracy{field, add_hidden_field(model_, "true size of " + name),
                            add_hidden_field(model_, "predicted size of " + name),
                            add_hidden_field(model_, "tolerance of " + name)};
    const auto [true_size, predicted_size, has_changing_slope] = sizes_of(formulas_.at(field));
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
    // A slope that changes can be 0 at every true sum, as that of a pulse. The field's values then show its size.
    const NodeId value = graph_.input({.op = Op::field, .scope = Scope::step, .index = field});
    const NodeId between =
        has_changing_slope ? apply(Op::max, true_before, graph_.apply(Op::abs, {value})) : true_before;
    model_.fields[accuracy.true_size].value = by_steps_ahead(model_, largest_finite, between);
    model_.fields[accuracy.predicted_size].value = by_steps_ahead(model_, predicted_before, largest_predicted);
    model_.fields[accuracy.was_exceeded].value = by_steps_ahead(model_, exceeded, exceeded_before);
    return accuracy;
  }

  const std::map<u32, Polynomial>& terms_;
  Model& model_;
  Graph& graph_;
  MomentFields moments_;
  std::vector<NodeId> formulas_;  // of the fields so far, in terms of true sums and without other fields
};

std::vector<Accuracy> add_predictions(Closure& closure, const FieldInputs& inputs) {
  closure.model.lookahead = closure.lookahead;
  mark_periodic_reductions(closure.model, inputs);
  Predictor predictor(closure);
  std::vector<Accuracy> accuracies;
  for (u32 field = 0; field < closure.model.fields.size() && closure.model.fields[field].is_in_study; ++field) {
    if (const std::optional<Accuracy> accuracy = predictor.predict(field)) accuracies.push_back(*accuracy);
  }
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

std::vector<Model> with_modest_lookaheads(const Model& model) {
  const FieldInputs inputs(model);
  if (inputs.fields.empty() || find_obstacle(model, inputs)) return {};
  std::vector<Model> models;
  const u32 largest = close_moments(model, inputs, study::limits::kLookahead, kModestMoments).lookahead;
  for (u32 lookahead = largest; lookahead > 1; lookahead /= 2) {
    Closure closure = close_moments(model, inputs, lookahead, kModestMoments);
    add_predictions(closure, inputs);
    closure.model.passes = build_passes(closure.model);
    models.push_back(std::move(closure.model));
  }
  return models;
}

}  // namespace gcmap::model
