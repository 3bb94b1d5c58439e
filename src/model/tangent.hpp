// The transform that gives a model its linearised dynamics, for Lyapunov exponents.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// If the study has [lyapunov], adds one tangent vector and sets Model::tangent and Model::copies. Throws InputError.
void add_tangent(Model& model, const Study& study);

// For each of Tangent::fields, how many of its earlier values belong to the state.
std::vector<u64> history_lengths(const Model& model, const study::Point& point);

}  // namespace gcmap::model
