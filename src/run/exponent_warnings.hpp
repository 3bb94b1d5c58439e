// Tells the user when Lyapunov exponents cannot be trusted, and what to do about it.
#pragma once

#include "analysis/qr_monitor.hpp"
#include "model/model.hpp"

namespace gcmap {

// For `systems` whose orbit is finite and whose exponents are not.
void warn_of_undefined_exponents(const Study& study, const Model& model, u64 systems);

// For a report with unreliable QRs.
void warn_of_parallel_vectors(const Study& study, const QrReport& report);

}  // namespace gcmap
