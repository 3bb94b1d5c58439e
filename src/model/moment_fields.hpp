// The hidden fields that take the moments from one true sum to the next.
//
// Beside each moment goes its size: what it would be if none of the terms that were added up to give it cancelled. Its
// rounding error is proportional to that. Sizes follow the same linear combinations as the moments, with the absolute
// values of the coefficients.
#pragma once

#include <functional>

#include "model/moments.hpp"

namespace gcmap::model {

class MomentFields {
 public:
  // Adds the fields and their periodic reductions to the closure's model, whose `lookahead` must be set.
  explicit MomentFields(Closure& closure);

  // These are about the sum of a polynomial over the maps. Its monomials must be moments of depth 0.
  NodeId predicted_sum(const Polynomial& term);   // valid where steps_ahead is not 0
  NodeId predicted_size(const Polynomial& term);  // likewise
  NodeId true_size(const Polynomial& term);       // valid where it is 0

 private:
  using Sums = std::function<NodeId(const Monomial&)>;

  [[nodiscard]] u32 last_read(const Moment& moment) const;
  NodeId maps();
  NodeId sum_over_maps(NodeId term);
  NodeId combine(const Polynomial& polynomial, const Sums& sum_of);
  NodeId combine_sizes(const Polynomial& polynomial, const Sums& size_of);

  NodeId true_moment(const Monomial& monomial) { return sum_over_maps(algebra_.node_of(monomial)); }
  NodeId previous_moment(const Monomial& monomial) { return previous_value(model_, moment_fields_.at(monomial)); }
  NodeId predicted_moment(const Monomial& monomial);

  [[nodiscard]] std::optional<std::pair<Monomial, Monomial>> bounding_moments(const Monomial& monomial) const;
  NodeId size_from_moments(const Monomial& monomial, const Sums& moment_of);
  NodeId summed_size(const Monomial& monomial);
  NodeId previous_size(const Monomial& monomial);
  NodeId predicted_size(const Monomial& monomial);

  const std::map<Monomial, Moment>& moments_;
  Model& model_;
  Algebra algebra_;
  std::map<Monomial, u32> moment_fields_, size_fields_;
};

}  // namespace gcmap::model
