#include "model/moments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gcmap::model {
namespace {

// The values that the fields' terms compute and the updates then read, such as f in the logistic model.
std::set<NodeId> values_shared_with_updates(const Graph& graph, const FieldInputs& inputs) {
  const std::vector<NodeId> in_terms = graph.program(inputs.terms);
  std::set<NodeId> shared, seen;
  for (std::vector<NodeId> pending = inputs.updates; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (graph[id].scope != Scope::map || inputs.is_quenched(id) || !seen.insert(id).second) continue;
    if (std::ranges::binary_search(in_terms, id)) {
      shared.insert(id);
    } else {
      std::ranges::copy(graph[id].operands(), std::back_inserter(pending));
    }
  }
  return shared;
}

// Writes a map's values as polynomials. Their variables are the state variables, the quenched values, and some chosen
// nodes, whose formulas are then left unexpanded. All coefficients are to be evaluated at t.
class Expander {
 public:
  enum class Form {
    current,   // the node at t, in the variables at t
    previous,  // the node at t - 1, in the variables at t - 1
    stepped,   // the node at t, in the variables at t - 1
  };

  Expander(Model& model, const FieldInputs& inputs, std::set<NodeId> chosen)
      : model_(model), graph_(model.graph), inputs_(inputs), chosen_(std::move(chosen)), algebra_(graph_) {}

  // The search uses an explicit stack, because recursion over a long formula would overflow the call stack.
  const Polynomial& expand(NodeId root, Form form) {
    for (std::vector<NodeId> open{root}; !open.empty();) {
      const NodeId id = open.back();
      if (!is_leaf(id, form)) {
        for (const NodeId operand : polynomial_operands(graph_[id])) {
          if (!known_.contains({operand, form})) open.push_back(operand);
        }
      }
      if (open.back() != id) continue;  // the node is revisited once its operands are known
      if (!known_.contains({id, form})) known_[{id, form}] = is_leaf(id, form) ? leaf(id, form) : operation(id, form);
      open.pop_back();
    }
    return known_.at({root, form});
  }

  const Polynomial& step(const Monomial& monomial) {
    if (const auto known = stepped_.find(monomial); known != stepped_.end()) return known->second;
    if (monomial.degree() > 1) {
      const auto [low, high] = monomial.factors();
      const Polynomial& first = step(low);
      return stepped_[monomial] = algebra_.product(first, step(high));
    }
    Polynomial result = algebra_.of(Monomial{.conditions = monomial.conditions});
    for (const auto& [variable, exponent] : monomial.powers) {
      result = algebra_.product(
          result, is_quenched(variable) ? algebra_.of(Monomial{monomial.powers}) : expand(variable, Form::stepped));
    }
    return stepped_[monomial] = std::move(result);
  }

 private:
  // The only nodes of each map that are added here are reciprocals of quenched values.
  [[nodiscard]] bool is_quenched(NodeId id) const { return id >= inputs_.quenched.size() || inputs_.is_quenched(id); }

  [[nodiscard]] bool is_leaf(NodeId id, Form form) const {
    return graph_[id].scope != Scope::map || is_quenched(id) || graph_[id].op == Op::array ||
           (form != Form::stepped && chosen_.contains(id));
  }

  // All operands but a condition, a divisor and an exponent.
  static std::span<const NodeId> polynomial_operands(const Node& node) {
    if (node.op == Op::where) return node.operands().subspan(1);
    return node.op == Op::divide || node.op == Op::power ? node.operands().first(1) : node.operands();
  }

  Polynomial leaf(NodeId id, Form form) {
    const Node node = graph_[id];
    if (node.scope != Scope::map) return algebra_.of(scalar(id, form));
    if (is_quenched(id) && node.op >= Op::less && node.op <= Op::either) return indicator(id, true);
    if (is_quenched(id) || form != Form::stepped) return algebra_.of(Monomial{.powers = {{id, 1}}});
    return expand(model_.arrays[node.index].next.value(), Form::previous);
  }

  Polynomial operation(NodeId id, Form form) {
    const auto [a, b, c] = graph_[id].operand;
    const auto of = [&](NodeId operand) -> const Polynomial& { return known_.at({operand, form}); };
    switch (graph_[id].op) {
      case Op::add: return algebra_.sum(of(a), of(b));
      case Op::subtract: return algebra_.sum(of(a), algebra_.negated(of(b)));
      case Op::multiply: return algebra_.product(of(a), of(b));
      case Op::negate: return algebra_.negated(of(a));
      case Op::divide: return algebra_.product(of(a), reciprocal(b, form));
      case Op::power: return algebra_.power(of(a), u64(std::min(graph_[b].value, 0x1p62)));
      case Op::where: {
        if (graph_[a].scope != Scope::map) return algebra_.select(scalar(a, form), of(b), of(c));
        Polynomial selected = algebra_.product(indicator(a, true), of(b));
        return algebra_.sum(std::move(selected), algebra_.product(indicator(a, false), of(c)));
      }
      default: throw std::logic_error("the operation has no polynomial");
    }
  }

  Polynomial reciprocal(NodeId divisor, Form form) {
    const NodeId one = graph_.constant(1);
    if (graph_[divisor].scope != Scope::map) return algebra_.of(graph_.apply(Op::divide, {one, scalar(divisor, form)}));
    return algebra_.of(Monomial{.powers = {{graph_.apply(Op::divide, {one, divisor}), 1}}});
  }

  // A comparison with 0 is replaced by its operand, so that `w` and `not w` are seen to exclude each other.
  Polynomial indicator(NodeId condition, bool holds) {
    const NodeId zero = graph_.constant(0);
    for (Node node = graph_[condition]; (node.op == Op::equal || node.op == Op::not_equal) && node.operand[1] == zero;
         node = graph_[condition]) {
      condition = node.operand[0];
      holds = holds == (node.op == Op::not_equal);
    }
    return algebra_.of(Monomial{.conditions = {{condition, holds}}});
  }

  NodeId scalar(NodeId id, Form form) { return form == Form::previous ? delayed(id) : id; }

  // The value at t - 1 of a node that all maps share. One operation on a field is cheaper to repeat than to keep.
  NodeId delayed(NodeId id) {
    Node node = graph_[id];
    if (node.scope <= Scope::system) return id;
    if (node.op == Op::field) return previous_value(model_, node.index);
    const auto is_at_hand = [&](NodeId operand) {
      return graph_[operand].scope <= Scope::system || graph_[operand].op == Op::field;
    };
    if (node.op >= Op::add && node.op <= Op::multiply && std::ranges::all_of(node.operands(), is_at_hand))
      return graph_.apply(node.op, {delayed(node.operand[0]), delayed(node.operand[1])});
    if (!kept_.contains(id)) {
      const u32 field = add_hidden_field(model_, fmt::format("input {}", kept_.size()));
      model_.fields[field].value = id;
      kept_[id] = field;
    }
    return previous_value(model_, kept_[id]);
  }

  Model& model_;
  Graph& graph_;
  const FieldInputs& inputs_;
  std::set<NodeId> chosen_;
  Algebra algebra_;
  std::map<std::pair<NodeId, Form>, Polynomial> known_;
  std::map<Monomial, Polynomial> stepped_;
  std::map<NodeId, u32> kept_;  // the hidden field that keeps a node for the next step
};

Closure close_with(const Model& model, const FieldInputs& inputs, u32 lookahead, u64 most_moments,
                   std::set<NodeId> chosen) {
  Closure closure{model};
  Expander expander(closure.model, inputs, std::move(chosen));
  const auto require = [&](const Polynomial& polynomial, u32 depth) {
    for (const auto& [monomial, coefficient] : polynomial) {
      if (!monomial.is_one()) closure.moments.try_emplace(monomial, Moment{depth});
    }
    if (closure.moments.size() > most_moments) throw too_many_moments();
  };
  try {
    for (const u32 r : inputs.reductions)
      require(closure.terms[r] = expander.expand(model.reductions[r].term, Expander::Form::current), 0);
    for (; closure.lookahead < lookahead; ++closure.lookahead) {
      for (auto& [monomial, moment] : closure.moments) {
        if (moment.depth == closure.lookahead - 1) require(moment.stepped = expander.step(monomial), closure.lookahead);
      }
    }
  } catch (const TooLarge& error) {
    closure.excess = error.what();
    closure.moments.clear();
  }
  return closure;
}

}  // namespace

// On a tie the shared values win, because their moments are better conditioned: for the logistic model, those of f give
// errors 200 times smaller than those of x.
Closure close_moments(const Model& model, const FieldInputs& inputs, u32 lookahead, u64 most_moments) {
  Closure of_shared =
      close_with(model, inputs, lookahead, most_moments, values_shared_with_updates(model.graph, inputs));
  Closure of_state = close_with(model, inputs, lookahead, most_moments, {});
  const bool is_state_better = of_state.lookahead != of_shared.lookahead
                                   ? of_state.lookahead > of_shared.lookahead
                                   : of_state.moments.size() < of_shared.moments.size();
  return std::move(is_state_better ? of_state : of_shared);
}

u32 add_hidden_field(Model& model, const std::string& name) {
  const NodeId zero = model.graph.constant(0);
  model.fields.push_back(
      {.name = "lookahead " + name, .value = zero, .before = zero, .is_in_study = false, .is_carried_over = false});
  return u32(model.fields.size() - 1);
}

NodeId previous_value(Model& model, u32 field) {
  model.fields[field].history = std::max<u64>(model.fields[field].history, 2);
  return model.graph.input(
      {.op = Op::past, .scope = Scope::step, .operand = {model.graph.constant(1)}, .index = field});
}

}  // namespace gcmap::model
