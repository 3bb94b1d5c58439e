// Engine::measure_localisation on the GPU, with kernels/qr/localisation.cuh.
#pragma once

#include "gpu/node_sums.hpp"
#include "kernels/shared/qr_launch.hpp"

namespace gcmap::gpu {

class Localisation {
 public:
  Localisation(const Program& program, const engine::Batch& batch, qr::TangentArrays arrays,
               const cuda::Stream& stream);

  // The arrays must be up to date. Collective for a split batch.
  [[nodiscard]] std::vector<double> measure() const;

 private:
  cudaKernel_t kernel_;
  const cuda::Stream& stream_;
  NodeSums node_sums_;
  qr::LocalisationLaunch launch_;
};

}  // namespace gcmap::gpu
