// The warnings that explain why Lyapunov exponents may be wrong, and what the user can do about it.
#pragma once

#include "analysis/qr_monitor.hpp"
#include "model/model.hpp"

namespace gcmap::analysis {

// The numbers of systems whose largest exponent is not finite although they have not diverged.
struct NonFiniteExponents {
  u64 undefined = 0;  // NaN or +inf
  u64 minus_infinity = 0;
};

std::vector<std::string> non_finite_exponent_warnings(const Study& study, const Model& model,
                                                      NonFiniteExponents systems);

// The warning for a report with unreliable QR decompositions. `every` is the number of steps between two of them.
std::string parallel_vectors_warning(const Study& study, u64 every, const QrReport& report);

// For a model with Model::jumps.
std::string jump_warning(const Model& model);

}  // namespace gcmap::analysis
