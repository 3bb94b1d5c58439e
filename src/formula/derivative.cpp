#include "formula/derivative.hpp"

#include <algorithm>
#include <numbers>
#include <vector>

namespace gcmap::formula {
namespace {

// Builds the nodes for arithmetic on derivatives, omitting terms that are zero and factors that are one.
struct Algebra {
  Graph& graph;

  [[nodiscard]] bool is_one(NodeId id) const { return graph[id].op == Op::constant && graph[id].value == 1; }
  NodeId or_zero(Slope a) { return a ? *a : graph.constant(0); }

  Slope negative(Slope a) { return a ? graph.apply(Op::negate, {*a}) : a; }
  Slope sum(Slope a, Slope b) { return a && b ? graph.apply(Op::add, {*a, *b}) : a ? a : b; }
  Slope difference(Slope a, Slope b) { return a && b ? graph.apply(Op::subtract, {*a, *b}) : a ? a : negative(b); }
  Slope over(Op division, Slope a, NodeId divisor) { return a ? graph.apply(division, {*a, divisor}) : a; }
  Slope times(Op product, NodeId factor, Slope a) {
    if (!a || is_one(factor)) return a;
    return is_one(*a) ? factor : graph.apply(product, {factor, *a});
  }
  Slope choice(NodeId condition, Slope a, Slope b) {
    return a == b ? a : graph.apply(Op::where, {condition, or_zero(a), or_zero(b)});
  }
};

bool has_root_in_slope(Op op) { return op == Op::sqrt || op == Op::power || op == Op::asin || op == Op::acos; }

}  // namespace

Derivative::Derivative(Graph& graph, std::function<Slope(NodeId)> of_input, std::span<const NodeId> sources)
    : graph_(graph), of_input_(std::move(of_input)), has_roots_(std::ranges::any_of(sources, [&](NodeId id) {
        return has_root_in_slope(graph[id].op) && graph[id].scope > Scope::system;
      })) {}

Slope Derivative::of(NodeId id) {
  // An explicit stack replaces recursion, because a long sum makes the graph very deep.
  std::vector<NodeId> pending{id};
  while (!pending.empty()) {
    const NodeId top = pending.back();
    const Node node = graph_[top];
    if (!is_input(node.op)) {
      for (const NodeId operand : node.operands()) {
        if (!known_.contains(operand)) pending.push_back(operand);
      }
      if (pending.back() != top) continue;
    }
    pending.pop_back();
    if (known_.contains(top)) continue;
    const Slope slope = node.op == Op::constant ? Slope() : is_input(node.op) ? of_input_(top) : chain_rule(top);
    known_[top] = slope ? graph_.convert(*slope, node.precision) : slope;
  }
  return known_.at(id);
}

NodeId Derivative::or_zero(NodeId id) {
  const Slope slope = of(id);
  return slope ? *slope : graph_.convert(graph_.constant(0), graph_[id].precision);
}

Slope Derivative::chain_rule(NodeId id) {
  const Node node = graph_[id];
  std::array<Slope, 3> slopes;
  std::ranges::transform(node.operands(), slopes.begin(), [&](NodeId operand) { return known_.at(operand); });
  const Slope da = slopes[0], db = slopes[1], dc = slopes[2];
  if (!da && !db && !dc) return std::nullopt;

  const NodeId a = node.operand[0];
  const NodeId b = node.operand[1];
  const NodeId one = graph_.constant(1);
  const auto f = [&](Op op, auto... operands) { return graph_.apply(op, {operands...}); };
  const auto square = [&](NodeId x) { return f(Op::multiply, x, x); };
  // As a product, 1 - a^2 is accurate near a = 1 and a = -1.
  const auto one_minus_square = [&] {
    const NodeId difference = f(Op::subtract, one, a);
    return f(Op::multiply, difference, f(Op::add, one, a));
  };
  const auto scaled_exp = [&](double factor, NodeId exponent) {
    const NodeId power = f(Op::exp, exponent);
    return f(Op::multiply, graph_.constant(factor), power);
  };
  Algebra d{graph_};
  // chain_multiply and chain_divide guard against 0 * inf, but cost more than the ordinary operations. So they are used
  // only where a finite orbit can produce that product: in functions that map an infinite value to a finite one, and
  // also in products, mod, sin, cos and atan2 if the model has a root, whose derivative can be infinite.
  constexpr Op kGuarded = Op::chain_multiply;
  const Op product = has_roots_ ? kGuarded : Op::multiply;
  // The first of two terms is computed in a statement of its own. C++ leaves the order of evaluation of arguments
  // unspecified, and the ids of the new nodes would depend on it.
  const auto combine = [&](Op times, Slope (Algebra::*join)(Slope, Slope), NodeId of_a, NodeId of_b) {
    const Slope first = d.times(times, of_a, da);
    return (d.*join)(first, d.times(times, of_b, db));
  };
  switch (node.op) {
    case Op::narrow:
    case Op::widen: return da;
    case Op::add: return d.sum(da, db);
    case Op::subtract: return d.difference(da, db);
    case Op::multiply: return combine(product, &Algebra::sum, b, a);
    case Op::chain_multiply: return combine(kGuarded, &Algebra::sum, b, a);
    case Op::divide:
    case Op::chain_divide: return d.over(node.op, combine(kGuarded, &Algebra::difference, one, id), b);
    case Op::negate: return d.negative(da);
    case Op::power: {
      const NodeId by_base = f(kGuarded, f(Op::power, a, f(Op::subtract, b, one)), b);
      return combine(kGuarded, &Algebra::sum, by_base, f(kGuarded, id, f(Op::log, a)));
    }
    case Op::where: return d.choice(a, db, dc);
    case Op::abs: {
      const NodeId is_negative = f(Op::less, a, graph_.constant(0));
      return d.choice(is_negative, d.negative(da), da);
    }
    case Op::sqrt: return d.over(Op::chain_divide, da, f(Op::add, id, id));
    case Op::min: return d.choice(f(Op::less_equal, a, b), da, db);
    case Op::max: return d.choice(f(Op::less_equal, b, a), da, db);
    case Op::clip: {
      const Slope of_raised = d.choice(f(Op::less_equal, b, a), da, db);
      return d.choice(f(Op::less_equal, f(Op::max, a, b), node.operand[2]), of_raised, dc);
    }
    case Op::mod: return combine(product, &Algebra::difference, one, f(Op::floor, f(Op::divide, a, b)));
    case Op::exp: return d.times(kGuarded, id, da);
    case Op::log: return d.over(Op::divide, da, a);
    case Op::sin: return d.times(product, f(Op::cos, a), da);
    case Op::cos: return d.negative(d.times(product, f(Op::sin, a), da));
    case Op::tan: return d.times(Op::multiply, f(Op::add, one, square(id)), da);
    case Op::atan: return d.over(Op::chain_divide, da, f(Op::add, one, square(a)));
    case Op::atan2: {
      const Slope cross = combine(product, &Algebra::difference, b, a);
      const NodeId a_squared = square(a);
      return d.over(Op::chain_divide, cross, f(Op::add, a_squared, square(b)));
    }
    case Op::tanh: return d.times(kGuarded, f(Op::subtract, one, square(id)), da);
    case Op::asin: return d.over(Op::chain_divide, da, f(Op::sqrt, one_minus_square()));
    case Op::acos: return d.negative(d.over(Op::chain_divide, da, f(Op::sqrt, one_minus_square())));
    case Op::sinh: return d.times(kGuarded, f(Op::cosh, a), da);
    case Op::cosh: return d.times(kGuarded, f(Op::sinh, a), da);
    case Op::asinh: return d.over(Op::chain_divide, da, f(Op::hypot, a, one));
    case Op::atanh: return d.over(Op::divide, da, one_minus_square());
    case Op::log1p: return d.over(Op::divide, da, f(Op::add, one, a));
    case Op::expm1: return d.times(kGuarded, f(Op::exp, a), da);
    case Op::erf: return d.times(kGuarded, scaled_exp(2 * std::numbers::inv_sqrtpi, f(Op::negate, square(a))), da);
    case Op::erfinv: return d.times(kGuarded, scaled_exp(0.5 / std::numbers::inv_sqrtpi, square(id)), da);
    case Op::hypot: {
      const NodeId by_a = f(Op::chain_divide, a, id);
      return combine(kGuarded, &Algebra::sum, by_a, f(Op::chain_divide, b, id));
    }
    default: return std::nullopt;  // piecewise constant
  }
}

}  // namespace gcmap::formula
