// Polynomials in the values of one map, whose coefficients are nodes of the graph that all maps share.
#pragma once

#include <map>
#include <stdexcept>
#include <utility>

#include "formula/graph.hpp"

namespace gcmap::model {

// A product of powers for the maps that meet all its conditions, and 0 for the others. The empty one is 1.
struct Monomial {
  std::map<NodeId, u64> powers;       // no exponent is 0
  std::map<NodeId, bool> conditions;  // whether the node must differ from 0, or be 0

  auto operator<=>(const Monomial&) const = default;

  [[nodiscard]] bool is_one() const { return powers.empty() && conditions.empty(); }
  [[nodiscard]] u64 degree() const;
  // Two factors of about equal degree, each with all the conditions. The degree must be at least 2.
  [[nodiscard]] std::pair<Monomial, Monomial> factors() const;
};

using Polynomial = std::map<Monomial, NodeId>;  // the coefficient of each monomial

// Thrown when the polynomials pass a limit. The message completes "lookahead needs ...".
struct TooLarge : std::length_error {
  using std::length_error::length_error;
};
TooLarge too_many_moments();

// Arithmetic on polynomials and their coefficients. Unlike the graph, it reorders operations and drops those with 0 and
// 1, since a prediction need not round like any formula of the study.
class Algebra {
 public:
  explicit Algebra(Graph& graph) : graph_(graph) {}

  NodeId product(NodeId a, NodeId b);
  NodeId sum(std::vector<NodeId> terms);  // in pairs, so that few additions wait for another

  Polynomial of(const Monomial& monomial) { return {{monomial, graph_.constant(1)}}; }
  Polynomial of(NodeId coefficient);
  Polynomial sum(Polynomial a, const Polynomial& b);
  Polynomial product(const Polynomial& a, const Polynomial& b);
  Polynomial power(const Polynomial& base, u64 exponent);
  Polynomial negated(Polynomial a);
  Polynomial select(NodeId condition, const Polynomial& a, const Polynomial& b);  // all maps share the condition

  // The node that computes the monomial for each map. Each power takes one multiplication of two lower ones.
  NodeId node_of(const Monomial& monomial);

 private:
  void check_size(size_t terms) const;
  [[nodiscard]] bool equals(NodeId id, double value) const;

  Graph& graph_;
};

}  // namespace gcmap::model
