// Enqueues the kernels of kernels/qr, which orthonormalise the tangent vectors of a batch.
#pragma once

#include "engine/qr_plan.hpp"
#include "gpu/launcher.hpp"
#include "kernels/shared/qr_launch.hpp"

namespace gcmap::gpu {

class QrLauncher {
 public:
  virtual ~QrLauncher() = default;

  // The arrays must be up to date. It may wait for the stream, and is collective for a split batch.
  virtual void enqueue(const qr::Request& request) = 0;
  // The outcome for each member of the last request, which must not have been a measured one.
  [[nodiscard]] virtual std::vector<qr::Outcome> read_outcomes() const = 0;
};

// `layout` points to host memory.
std::unique_ptr<QrLauncher> make_qr_launcher(const Program& program, const engine::Batch& batch,
                                             const qr::Layout& layout, qr::TangentArrays arrays, double* scalar_state,
                                             const cuda::Stream& stream);

}  // namespace gcmap::gpu
