#include "model/lookahead.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "formula/derivative.hpp"
#include "model/moments.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"

namespace gcmap::model {
namespace {

bool is_never_negative(const Monomial& monomial) {
  return std::ranges::all_of(monomial.powers, [](const auto& power) { return power.second % 2 == 0; });
}

// Adds the hidden fields of a closure to its model, and makes the study's fields use them.
//
// Beside each moment goes its size: the sum of the absolute values of all that was added up to give it. Sizes follow
// the same linear combinations as the moments, with the absolute values of the coefficients.
class Predictor {
 public:
  Predictor(Closure& closure, const FieldInputs& inputs)
      : closure_(closure), inputs_(inputs), model_(closure.model), graph_(model_.graph), algebra_(graph_) {}

  std::vector<Accuracy> run() {
    model_.lookahead = closure_.lookahead;
    mark_periodic_reductions();
    declare_fields();
    define_moments();
    std::vector<Accuracy> accuracies;
    for (const u32 field : inputs_.fields) {
      accuracies.push_back(track_accuracy(field));
      const NodeId value = with_predictions(model_.fields[field].value);
      model_.fields[field].value = value;
    }
    return accuracies;
  }

 private:
  using Values = std::function<NodeId(const Monomial&)>;

  // ---- Reductions

  // A field's reduction stays true at every step if an observable, a histogram or the tangent has it too.
  void mark_periodic_reductions() {
    for (const u32 r : inputs_.reductions) model_.reductions[r].is_periodic = true;
    std::vector<NodeId> others;
    for (u32 f = 0; f < model_.fields.size(); ++f) {
      if (!std::ranges::binary_search(inputs_.fields, f)) others.push_back(model_.fields[f].value);
    }
    for (const Scalar& series : model_.series) others.push_back(series.value);
    for (const Histogram& histogram : model_.histograms) others.push_back(histogram.value);
    for (const Reduction& reduction : model_.reductions) others.push_back(reduction.term);
    for (const NodeId id : graph_.program(others)) {
      if (graph_[id].op == Op::reduced) model_.reductions[graph_[id].index].is_periodic = false;
    }
  }

  NodeId sum_over_maps(NodeId term) {
    const auto is_equal = [&](const Reduction& r) { return r.kind == Combine::sum && r.term == term && !r.at_start; };
    const auto index = u32(std::ranges::find_if(model_.reductions, is_equal) - model_.reductions.begin());
    if (index == model_.reductions.size()) model_.reductions.push_back({.term = term, .is_periodic = true});
    return graph_.input({.op = Op::reduced, .scope = Scope::step, .index = index});
  }

  // ---- Moments

  // The last value of steps_ahead at which the fields still need the moment.
  [[nodiscard]] u32 last_use(const Moment& moment) const { return model_.lookahead - 1 - moment.depth; }

  void declare_fields() {
    for (const auto& [monomial, moment] : closure_.moments) {
      const u32 field = add_hidden_field(model_, fmt::format("lookahead moment {}", moment_fields_.size()));
      moment_fields_[monomial] = field;
    }
    for (const auto& [monomial, moment] : closure_.moments) {
      const u32 field = add_hidden_field(model_, fmt::format("lookahead size {}", size_fields_.size()));
      size_fields_[monomial] = field;
    }
  }

  // A value for each steps_ahead. An engine that knows steps_ahead when it compiles can drop all branches but one.
  NodeId by_steps_ahead(NodeId at_zero, NodeId later, u32 last_use) {
    const NodeId steps_ahead = graph_.input({.op = Op::steps_ahead, .scope = Scope::step});
    const auto at = [&](u32 steps, NodeId then, NodeId otherwise) {
      return graph_.apply(Op::where, {graph_.apply(Op::equal, {steps_ahead, graph_.constant(steps)}), then, otherwise});
    };
    // The longer of the two ranges of steps needs no comparisons.
    const NodeId zero = graph_.constant(0);
    const bool is_mostly_used = 2 * last_use >= model_.lookahead - 1;
    NodeId value = is_mostly_used ? later : zero;
    for (u32 steps = model_.lookahead - 1; steps > 0; --steps) {
      if ((steps <= last_use) != is_mostly_used) value = at(steps, is_mostly_used ? zero : later, value);
    }
    return at(0, at_zero, value);
  }
  NodeId by_steps_ahead(NodeId at_zero, NodeId later) { return by_steps_ahead(at_zero, later, model_.lookahead - 1); }

  void define_moments() {
    for (const auto& [monomial, moment] : closure_.moments) {
      // No later step reads the values of the last step.
      const u32 last = std::min(last_use(moment), model_.lookahead - 2);
      model_.fields[moment_fields_.at(monomial)].value =
          by_steps_ahead(true_moment(monomial), predicted_moment(monomial), last);
      model_.fields[size_fields_.at(monomial)].value =
          by_steps_ahead(true_size(monomial), predicted_size(monomial), last);
    }
  }

  NodeId maps() { return graph_.input({.op = Op::size, .scope = Scope::system}); }
  NodeId absolute(NodeId id) { return graph_.apply(Op::abs, {id}); }

  // The sum of a polynomial over the maps, given that of each monomial.
  NodeId combine(const Polynomial& polynomial, const Values& sum_of) {
    std::vector<NodeId> terms;
    for (const auto& [monomial, coefficient] : polynomial)
      terms.push_back(algebra_.product(coefficient, monomial == Monomial() ? maps() : sum_of(monomial)));
    return algebra_.sum(terms);
  }
  NodeId combine_sizes(Polynomial polynomial, const Values& size_of) {
    for (auto& [monomial, coefficient] : polynomial) coefficient = absolute(coefficient);
    return combine(polynomial, size_of);
  }

  NodeId true_moment(const Monomial& monomial) {
    return monomial == Monomial() ? maps() : sum_over_maps(algebra_.node_of(monomial));
  }
  NodeId predicted_moment(const Monomial& monomial) {
    return combine(closure_.moments.at(monomial).stepped,
                   [&](const Monomial& earlier) { return previous_value(model_, moment_fields_.at(earlier)); });
  }
  NodeId predicted_size(const Monomial& monomial) {
    return combine_sizes(closure_.moments.at(monomial).stepped,
                         [&](const Monomial& earlier) { return previous_value(model_, size_fields_.at(earlier)); });
  }

  // The terms of an odd moment may cancel. If two even moments have its square as their product, they bound its size by
  // the Cauchy-Schwarz inequality, as in sum|y^3| <= sqrt(sum(y^2) sum(y^4)). Otherwise it takes a sum of its own.
  NodeId true_size(const Monomial& monomial) {
    if (is_never_negative(monomial)) return true_moment(monomial);
    const auto is_known = [&](const Monomial& even) { return even == Monomial() || closure_.moments.contains(even); };
    for (const auto& [high, moment] : closure_.moments) {
      if (!is_never_negative(high) || high.conditions != monomial.conditions) continue;
      const std::optional<Monomial> low = square_divided_by(monomial, high);
      if (!low || !is_known(*low) || low->degree() > high.degree()) continue;
      return graph_.apply(Op::sqrt, {algebra_.product(true_moment(*low), true_moment(high))});
    }
    return sum_over_maps(absolute(algebra_.node_of(monomial)));
  }

  static std::optional<Monomial> square_divided_by(Monomial monomial, const Monomial& divisor) {
    for (auto& [variable, exponent] : monomial.powers) exponent *= 2;
    for (const auto& [variable, exponent] : divisor.powers) {
      if (monomial.powers[variable] < exponent) return std::nullopt;
      if ((monomial.powers[variable] -= exponent) == 0) monomial.powers.erase(variable);
    }
    return monomial;
  }

  // ---- The study's fields

  // A copy of a formula in which each reduction is predicted between the true sums.
  NodeId with_predictions(NodeId root) {
    std::map<NodeId, NodeId> copies;
    for (const NodeId id : graph_.program({&root, 1})) {
      Node node = graph_[id];
      for (size_t k = 0; k < node.operands().size(); ++k) node.operand[k] = copies.at(node.operand[k]);
      copies[id] = node.op != Op::reduced
                       ? graph_.input(node)
                       : by_steps_ahead(id, combine(closure_.terms.at(node.index),
                                                    [&](const Monomial& each) { return predicted_moment(each); }));
    }
    return copies.at(root);
  }

  // A field's size is that of each of its sums, times the field's slope with respect to the sum.
  Accuracy track_accuracy(u32 field) {
    const NodeId value = model_.fields[field].value;
    const std::vector<NodeId> program = graph_.program({&value, 1});
    std::vector<NodeId> at_zero, later;
    for (const NodeId sum : program) {
      if (graph_[sum].op != Op::reduced) continue;
      const auto of_input = [&](NodeId id) {
        return id == sum ? formula::Slope(graph_.constant(1)) : formula::Slope();
      };
      const NodeId slope = absolute(with_predictions(formula::Derivative(graph_, of_input, program).or_zero(value)));
      // The slope of a square root is infinite where its sum is 0, and chain_multiply makes that product 0.
      const Op multiply = graph_[slope].scope == Scope::step ? Op::chain_multiply : Op::multiply;
      const auto scaled = [&](const Values& size_of) {
        return graph_.apply(multiply, {slope, combine_sizes(closure_.terms.at(graph_[sum].index), size_of)});
      };
      at_zero.push_back(scaled([&](const Monomial& each) { return true_size(each); }));
      later.push_back(scaled([&](const Monomial& each) { return predicted_size(each); }));
    }

    const std::string name = model_.fields[field].name;
    const Accuracy accuracy{field, add_hidden_field(model_, "lookahead size of " + name),
                            add_hidden_field(model_, "lookahead predicted size of " + name)};
    const NodeId size = previous_value(model_, accuracy.size);
    const NodeId predicted = previous_value(model_, accuracy.predicted_size);
    model_.fields[accuracy.size].value = by_steps_ahead(graph_.apply(Op::max, {size, algebra_.sum(at_zero)}), size);
    model_.fields[accuracy.predicted_size].value =
        by_steps_ahead(predicted, graph_.apply(Op::max, {predicted, algebra_.sum(later)}));
    return accuracy;
  }

  Closure& closure_;
  const FieldInputs& inputs_;
  Model& model_;
  Graph& graph_;
  Algebra algebra_;
  std::map<Monomial, u32> moment_fields_, size_fields_;
};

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
  Closure closure = close_moments(model, inputs, lookahead);
  if (closure.lookahead < lookahead) {
    study::reject(location,
                  fmt::format("run.lookahead = {} needs more than {} moments, or one of a degree above {}", lookahead,
                              study::limits::kMoments, study::limits::kMomentDegree),
                  fmt::format("the largest that fits this model is {}", closure.lookahead));
  }
  std::vector<Accuracy> accuracies = Predictor(closure, inputs).run();
  model = std::move(closure.model);
  return accuracies;
}

}  // namespace gcmap::model
