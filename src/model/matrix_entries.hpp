// Evaluates the formulas of [matrices].
#pragma once

#include <span>

#include "model/model.hpp"

namespace gcmap::model {

// Fills `entries`, row by row, for a system of this many maps. `parameters` are its values of Model::parameters, and
// `keys` those of Model::streams.
void compute_entries(const Model& model, const Matrix& matrix, u64 maps, std::span<const double> parameters,
                     std::span<const u64> keys, std::span<double> entries);

// Sets Matrix::differs_between_systems. Throws InputError if a formula is not finite at any point of the sweep.
void check_matrices(Model& model, const Study& study);

}  // namespace gcmap::model
