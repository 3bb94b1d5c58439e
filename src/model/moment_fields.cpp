#include "model/moment_fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/steps_ahead.hpp"

namespace gcmap::model {
namespace {

bool is_even(const Monomial& monomial) {
  return std::ranges::all_of(monomial.powers, [](const auto& power) { return power.second % 2 == 0; });
}

std::optional<Monomial> square_divided_by(Monomial monomial, const Monomial& divisor) {
  for (auto& [variable, exponent] : monomial.powers) exponent *= 2;
  for (const auto& [variable, exponent] : divisor.powers) {
    u64& left = monomial.powers[variable];
    if (left < exponent) return std::nullopt;
    left -= exponent;
    if (left == 0) monomial.powers.erase(variable);
  }
  return monomial;
}

}  // namespace

MomentFields::MomentFields(Closure& closure)
    : moments_(closure.moments), model_(closure.model), algebra_(model_.graph) {
  for (const auto& [monomial, moment] : moments_) {
    moment_fields_.emplace(monomial, add_hidden_field(model_, fmt::format("moment {}", moment_fields_.size())));
    // The first step after the true sums finds most sizes from the moments themselves, so those need no field.
    if (last_read(moment) > 0 || !bounding_moments(monomial))
      size_fields_.emplace(monomial, add_hidden_field(model_, fmt::format("size {}", size_fields_.size())));
  }
  for (const auto& [monomial, field] : moment_fields_) {
    const NodeId at_zero = true_moment(monomial);
    model_.fields[field].value =
        by_steps_ahead(model_, at_zero, predicted_moment(monomial), last_read(moments_.at(monomial)));
  }
  for (const auto& [monomial, field] : size_fields_) {
    const NodeId at_zero = bounding_moments(monomial) ? model_.graph.constant(0) : summed_size(monomial);
    model_.fields[field].value =
        by_steps_ahead(model_, at_zero, predicted_size(monomial), last_read(moments_.at(monomial)));
  }
}

NodeId MomentFields::predicted_sum(const Polynomial& term) {
  return combine(term, [&](const Monomial& each) { return predicted_moment(each); });
}

NodeId MomentFields::predicted_size(const Polynomial& term) {
  return combine_sizes(term, [&](const Monomial& each) { return predicted_size(each); });
}

NodeId MomentFields::true_size(const Polynomial& term) {
  return combine_sizes(term, [&](const Monomial& each) {
    if (!bounding_moments(each)) return summed_size(each);
    return size_from_moments(each, [&](const Monomial& even) { return true_moment(even); });
  });
}

// The last value of steps_ahead at which the moment's field holds a value that the next step reads.
u32 MomentFields::last_read(const Moment& moment) const { return model_.lookahead - 1 - std::max(moment.depth, 1U); }

NodeId MomentFields::maps() { return model_.graph.input({.op = Op::size, .scope = Scope::system}); }

NodeId MomentFields::sum_over_maps(NodeId term) {
  const auto is_equal = [&](const Reduction& r) { return r.kind == Combine::sum && r.term == term && !r.at_start; };
  const auto index = u32(std::ranges::find_if(model_.reductions, is_equal) - model_.reductions.begin());
  if (index == model_.reductions.size()) model_.reductions.push_back({.term = term, .is_periodic = true});
  return model_.graph.input({.op = Op::reduced, .scope = Scope::step, .index = index});
}

// The sum of a polynomial over the maps, given that of each monomial.
NodeId MomentFields::combine(const Polynomial& polynomial, const Sums& sum_of) {
  std::vector<NodeId> terms;
  for (const auto& [monomial, coefficient] : polynomial)
    terms.push_back(algebra_.product(coefficient, monomial.is_one() ? maps() : sum_of(monomial)));
  return algebra_.sum(terms);
}

NodeId MomentFields::combine_sizes(const Polynomial& polynomial, const Sums& size_of) {
  Polynomial absolute;
  for (const auto& [monomial, coefficient] : polynomial)
    absolute[monomial] = model_.graph.apply(Op::abs, {coefficient});
  return combine(absolute, size_of);
}

NodeId MomentFields::predicted_moment(const Monomial& monomial) {
  return combine(moments_.at(monomial).stepped, [&](const Monomial& each) { return previous_moment(each); });
}

// The terms of an odd moment may cancel. But two even moments whose product is its square bound its size, by the
// Cauchy-Schwarz inequality: sum|y^3| <= sqrt(sum(y^2) sum(y^4)). This returns the first such pair, if there is one.
std::optional<std::pair<Monomial, Monomial>> MomentFields::bounding_moments(const Monomial& monomial) const {
  if (is_even(monomial)) return std::pair(monomial, monomial);
  for (const auto& [high, moment] : moments_) {
    if (!is_even(high) || high.conditions != monomial.conditions || high.degree() < monomial.degree()) continue;
    const std::optional<Monomial> low = square_divided_by(monomial, high);
    if (low && (low->is_one() || moments_.contains(*low))) return std::pair(*low, high);
  }
  return std::nullopt;
}

NodeId MomentFields::size_from_moments(const Monomial& monomial, const Sums& moment_of) {
  const auto [low, high] = bounding_moments(monomial).value();
  const NodeId of_high = moment_of(high);
  if (low == high) return of_high;
  return model_.graph.apply(Op::sqrt, {algebra_.product(of_high, low.is_one() ? maps() : moment_of(low))});
}

NodeId MomentFields::summed_size(const Monomial& monomial) {
  return sum_over_maps(model_.graph.apply(Op::abs, {algebra_.node_of(monomial)}));
}

NodeId MomentFields::previous_size(const Monomial& monomial) {
  if (!bounding_moments(monomial)) return previous_value(model_, size_fields_.at(monomial));
  const NodeId first = size_from_moments(monomial, [&](const Monomial& even) { return previous_moment(even); });
  if (!size_fields_.contains(monomial)) return first;
  return where_steps_ahead(model_.graph, 1, first, previous_value(model_, size_fields_.at(monomial)));
}

NodeId MomentFields::predicted_size(const Monomial& monomial) {
  return combine_sizes(moments_.at(monomial).stepped, [&](const Monomial& each) { return previous_size(each); });
}

}  // namespace gcmap::model
