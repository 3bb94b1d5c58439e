// Enqueues the kernels of kernels/qr, which orthonormalise the tangent vectors of a batch.
#pragma once

#include "engine/qr_plan.hpp"
#include "gpu/launcher.hpp"

namespace gcmap::gpu {

// The functions may wait for the stream, and are collective for a split batch.
class QrLauncher {
 public:
  virtual ~QrLauncher() = default;

  // Steps from t to `end`, with the decompositions that are due on the way.
  virtual void advance(u64 t, u64 end) = 0;
  // Makes one decomposition, after which the steps can continue.
  virtual void orthonormalise(const qr::Request& request) = 0;
  // The outcome for each member of the last request, which must not have been a measured one.
  [[nodiscard]] virtual std::vector<qr::Outcome> read_outcomes() const = 0;
};

// What a QrLauncher works on. All of it must outlive the launcher.
struct QrContext {
  const Program& program;
  const engine::Batch& batch;
  Launcher& steps;
  qr::TangentArrays arrays;
  double* scalar_state;
  const cuda::Stream& stream;
};

std::unique_ptr<QrLauncher> make_qr_launcher(const QrContext& context);

}  // namespace gcmap::gpu
