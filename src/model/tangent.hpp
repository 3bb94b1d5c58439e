// Adds the linearised dynamics (the tangent map) to a model, for computing Lyapunov exponents.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

struct TangentRequest {
  std::optional<u64> count;            // the number of vectors; if absent, as many as the system has dimensions
  std::vector<std::string> variables;  // the variables that are perturbed; empty means the whole state
  study::Location location;            // of the count in the input, for messages
  u64 every = 1;                       // see Tangent
  u64 interval = 0;                    // likewise
};

// Adds one tangent vector to the model, and sets Model::tangent and Model::copies. Throws InputError.
void add_tangent(Model& model, const Study& study, const TangentRequest& request);

}  // namespace gcmap::model
