// The transform that gives a model its linearised dynamics, for Lyapunov exponents.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

struct TangentRequest {
  std::optional<u64> count;            // of vectors; none means as many as the system has dimensions
  std::vector<std::string> variables;  // that are perturbed; empty means the whole state
  study::Location location;            // of the count
};

// Adds one tangent vector to the model, and sets Model::tangent and Model::copies. Throws InputError.
void add_tangent(Model& model, const Study& study, const TangentRequest& request);

// For each of Tangent::fields, how many of its earlier values belong to the state.
std::vector<u64> history_lengths(const Model& model, const study::Point& point);

}  // namespace gcmap::model
