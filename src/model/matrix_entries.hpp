// Evaluates the formulas of [matrices].
#pragma once

#include <span>
#include <vector>

#include "model/model.hpp"

namespace gcmap::model {

// The bits of the parameters and the keys of the random streams that the matrix reads. The list is never empty.
// `parameters` are a system's values of Model::parameters, and `keys` those of Model::streams.
std::vector<u64> inputs_of(const Model& model, const Matrix& matrix, std::span<const double> parameters,
                           std::span<const u64> keys);

// Fills `entries`, row by row, for a system of this many maps.
void compute_entries(const Model& model, const Matrix& matrix, u64 maps, std::span<const double> parameters,
                     std::span<const u64> keys, std::span<double> entries);

// Sets Matrix::differs_between_systems. If a formula is the same for all systems, its entries are kept in
// Matrix::listed. Throws InputError if a formula is not finite at any point of the sweep.
void check_matrices(Model& model, const Study& study);

}  // namespace gcmap::model
