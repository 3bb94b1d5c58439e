// Tells the user when Lyapunov exponents cannot be trusted, and what to do about it.
#pragma once

#include "analysis/qr_monitor.hpp"
#include "io/result.hpp"
#include "model/model.hpp"

namespace gcmap::run {

// For the systems whose orbit is finite and whose exponents are not, if there are any.
void warn_of_non_finite_exponents(const Study& study, const Model& model, io::NonFiniteExponents systems);

// For a report with unreliable QRs.
void warn_of_parallel_vectors(const Study& study, const analysis::QrReport& report);

}  // namespace gcmap::run
