// The QR decomposition of the plain loop: the method of kernels/shared/qr.hpp, written out for one system.
#pragma once

#include "job.hpp"

namespace gcmap::conformance {

// What the plain loop keeps of one copy of a system.
struct PlainCopy {
  std::vector<std::vector<double>>& arrays;
  std::vector<double>& scalar_state;
};

// Orthonormalises the tangent vectors if that is due at t.
void plain_qr(const Job& job, u64 system, u64 t, bool is_carried_over, std::span<const PlainCopy> copies);

// The value of Engine::measure_localisation.
double plain_localisation(const Model& model, const PlainCopy& copy);

}  // namespace gcmap::conformance
