// A moment is the sum of a monomial over all maps. If the updates are polynomials, each moment at t is a linear
// combination of moments at t - 1. This finds the moments that the fields need, and those combinations.
#pragma once

#include "model/field_inputs.hpp"
#include "model/polynomial.hpp"

namespace gcmap::model {

struct Moment {
  // The fields at t + depth are the first to need its value at t.
  u32 depth = 0;
  // Its monomial at t, in the values at t - 1. The coefficients are to be evaluated at t. It is empty at the greatest
  // depth, where the moment is needed only as a true sum.
  Polynomial stepped;
};

struct Closure {
  Model model;                         // with the nodes of the coefficients, and with the hidden fields that they read
  u32 lookahead = 1;                   // the largest one that these moments serve
  std::map<u32, Polynomial> terms;     // for each of FieldInputs::reductions
  std::map<Monomial, Moment> moments;  // without the sum of 1, which is N
  std::string excess;                  // if a limit was passed, the message of TooLarge
};

// Finds the moments for `lookahead`. If they pass a limit, the result has a lower `lookahead` and no moments. The model
// must have no obstacle.
Closure close_moments(const Model& model, const FieldInputs& inputs, u32 lookahead, u64 most_moments);

// Adds a field that only the model itself reads, and returns its index. Its value is 0 until it is set.
u32 add_hidden_field(Model& model, const std::string& name);
// The node for a field's value at t - 1.
NodeId previous_value(Model& model, u32 field);

}  // namespace gcmap::model
