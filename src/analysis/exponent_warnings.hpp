// The texts that tell the user why Lyapunov exponents cannot be trusted, and what to do about it.
#pragma once

#include "analysis/qr_monitor.hpp"
#include "model/model.hpp"

namespace gcmap::analysis {

// Counts of the systems that have not diverged, by their largest exponent.
struct NonFiniteExponents {
  u64 undefined = 0;  // NaN or +inf
  u64 minus_infinity = 0;
};

std::vector<std::string> non_finite_exponent_warnings(const Study& study, const Model& model,
                                                      NonFiniteExponents systems);

// For a report with unreliable QR decompositions, which were done once in `every` steps.
std::string parallel_vectors_warning(const Study& study, u64 every, const QrReport& report);

}  // namespace gcmap::analysis
