#include "model/polynomial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "study/limits.hpp"

namespace gcmap::model {
namespace {

// This is above the limit for moments, because a condition may still remove some of a polynomial's terms.
constexpr size_t kMostTerms = 4 * study::limits::kMoments;
constexpr u64 kMostNodes = 16 * study::limits::kOperations;

// Returns nothing if the conditions contradict each other.
std::optional<Monomial> product_of(Monomial a, const Monomial& b) {
  for (const auto& [condition, holds] : b.conditions) {
    if (a.conditions.try_emplace(condition, holds).first->second != holds) return std::nullopt;
  }
  for (const auto& [variable, exponent] : b.powers) a.powers[variable] += exponent;
  if (a.degree() > study::limits::kMomentDegree)
    throw TooLarge(fmt::format("a moment of a degree above {}", study::limits::kMomentDegree));
  return a;
}

}  // namespace

TooLarge too_many_moments() { return TooLarge(fmt::format("more than {} moments", study::limits::kMoments)); }

u64 Monomial::degree() const {
  u64 total = 0;
  for (const auto& [variable, exponent] : powers) total += exponent;
  return total;
}

std::pair<Monomial, Monomial> Monomial::factors() const {
  Monomial low{.conditions = conditions};
  Monomial high = low;
  for (const auto& [variable, exponent] : powers) {
    const u64 half = (exponent + (low.degree() < high.degree() ? 1 : 0)) / 2;
    if (half > 0) low.powers[variable] = half;
    if (half < exponent) high.powers[variable] = exponent - half;
  }
  return {low, high};
}

void Algebra::check_size(size_t terms) const {
  if (terms > kMostTerms) throw too_many_moments();
  if (graph_.size() > kMostNodes) throw TooLarge(fmt::format("more than {} operations", kMostNodes));
}

bool Algebra::equals(NodeId id, double value) const {
  return graph_[id].op == Op::constant && graph_[id].value == value;
}

NodeId Algebra::product(NodeId a, NodeId b) {
  if (equals(a, 0) || equals(b, 1)) return a;
  if (equals(b, 0) || equals(a, 1)) return b;
  return graph_.apply(Op::multiply, {std::min(a, b), std::max(a, b)});
}

NodeId Algebra::sum(std::vector<NodeId> terms) {
  std::erase_if(terms, [&](NodeId id) { return equals(id, 0); });
  if (terms.empty()) return graph_.constant(0);
  for (size_t k = 0; k + 1 < terms.size(); k += 2) terms.push_back(graph_.apply(Op::add, {terms[k], terms[k + 1]}));
  return terms.back();
}

Polynomial Algebra::of(NodeId coefficient) {
  return equals(coefficient, 0) ? Polynomial() : Polynomial{{Monomial(), coefficient}};
}

Polynomial Algebra::sum(Polynomial a, const Polynomial& b) {
  for (const auto& [monomial, coefficient] : b) {
    const auto [entry, is_new] = a.try_emplace(monomial, coefficient);
    if (!is_new) entry->second = sum({entry->second, coefficient});
    if (equals(entry->second, 0)) a.erase(entry);
  }
  check_size(a.size());
  return a;
}

Polynomial Algebra::product(const Polynomial& a, const Polynomial& b) {
  const bool is_square = a == b;
  std::map<Monomial, std::vector<NodeId>> terms;
  for (const auto& [left, factor] : a) {
    for (const auto& [right, other] : b) {
      if (is_square && right < left) continue;  // its mirror image is counted twice instead
      const std::optional<Monomial> monomial = product_of(left, right);
      if (!monomial) continue;
      const bool is_doubled = is_square && left != right;
      terms[*monomial].push_back(product(is_doubled ? product(graph_.constant(2), factor) : factor, other));
      check_size(terms.size());
    }
  }
  Polynomial result;
  for (auto& [monomial, parts] : terms) {
    if (const NodeId coefficient = sum(std::move(parts)); !equals(coefficient, 0)) result[monomial] = coefficient;
  }
  return result;
}

Polynomial Algebra::power(const Polynomial& base, u64 exponent) {
  if (exponent == 0) return of(Monomial());
  const Polynomial root = power(base, exponent / 2);
  const Polynomial square = product(root, root);
  return exponent % 2 == 0 ? square : product(square, base);
}

Polynomial Algebra::negated(Polynomial a) {
  for (auto& [monomial, coefficient] : a) coefficient = graph_.apply(Op::negate, {coefficient});
  return a;
}

Polynomial Algebra::select(NodeId condition, const Polynomial& a, const Polynomial& b) {
  if (graph_[condition].op == Op::constant) return equals(condition, 0) ? b : a;
  const auto coefficient_in = [&](const Polynomial& polynomial, const Monomial& monomial) {
    return polynomial.contains(monomial) ? polynomial.at(monomial) : graph_.constant(0);
  };
  Polynomial either = a;
  either.insert(b.begin(), b.end());
  check_size(either.size());
  for (auto& [monomial, coefficient] : either)
    coefficient = graph_.apply(Op::where, {condition, coefficient_in(a, monomial), coefficient_in(b, monomial)});
  return either;
}

NodeId Algebra::node_of(const Monomial& monomial) {
  NodeId value = monomial.powers.empty() ? graph_.constant(1) : monomial.powers.begin()->first;
  if (monomial.degree() > 1) {
    const auto [low, high] = Monomial{monomial.powers}.factors();
    const NodeId first = node_of(low);
    value = product(first, low == high ? first : node_of(high));
  }
  // Multiplying by 0 instead would let the infinite value of an excluded map spoil the sum.
  const NodeId zero = graph_.constant(0);
  for (const auto& [condition, holds] : monomial.conditions)
    value = graph_.apply(Op::where, {condition, holds ? value : zero, holds ? zero : value});
  return value;
}

}  // namespace gcmap::model
