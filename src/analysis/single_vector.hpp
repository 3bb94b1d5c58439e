// The tangent vector of each system of a batch, in a model that has only one. The step itself measures and rescales
// such a vector (see model/tangent.hpp), so it needs no QR decomposition.
#pragma once

#include <vector>

#include "engine/active_batch.hpp"
#include "engine/qr_plan.hpp"

namespace gcmap::analysis {

// The length of a vector is sqrt(squares) * 2^exponent, which may be far outside the range of a double.
struct Length {
  double squares = 0;
  double exponent = 0;
  double stored_exponent = 0;  // the arrays hold the vector divided by 2 to this power

  [[nodiscard]] double log() const;
  // The factor that gives the arrays unit length.
  [[nodiscard]] double normalising_factor() const;
};

// The vector's components are the perturbations of the maps' variables and of the delayed field values. This reads only
// the scalar state, and not the arrays.
std::vector<Length> vector_lengths(const engine::ActiveBatch& active);

// Replaces each vector whose length is 0 or not finite by a random one. Collective for a split batch.
void replace_degenerate_vectors(const engine::ActiveBatch& active);

}  // namespace gcmap::analysis
