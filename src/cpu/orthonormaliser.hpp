// The QR decomposition of the tangent vectors of one system at a time, on the CPU. See kernels/shared/qr.hpp.
#pragma once

#include "cpu/cholesky_qr.hpp"
#include "cpu/state.hpp"
#include "kernels/shared/tangent_fields.hpp"

namespace gcmap::cpu {

// In double precision it works on the engine's own arrays. In single precision it works on a copy in double.
class Orthonormaliser {
 public:
  Orthonormaliser(const Model& model, const engine::Batch& batch, const State& state, const qr::Layout& layout,
                  comm::Workers workers);

  // Returns the outcome for each copy of the system. Collective for a split batch.
  std::span<const qr::Outcome> run(u64 system, const qr::Request& request);

 private:
  void load_arrays(u64 system);
  void store_arrays(u64 system) const;
  void decompose(u64 system, const qr::Request& request, const qr::TangentFields& fields);
  bool iterate(int iteration, const qr::Request& request, const qr::TangentFields& fields);

  const Model& model_;
  const State& state_;
  const qr::Layout& layout_;
  std::span<const u32> arrays_;
  u64 first_map_;
  CholeskyQr cholesky_;
  Pages widened_;
  std::vector<double> field_columns_;
  VectorRows vectors_;
  std::vector<qr::Outcome> outcomes_;
};

}  // namespace gcmap::cpu
