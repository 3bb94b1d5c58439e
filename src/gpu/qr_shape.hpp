// The choice of kernels for the QR decomposition of a workload's tangent vectors. Like the rest of a KernelShape, it
// changes the speed but never a bit of the results.
#pragma once

#include <optional>

#include "engine/hardware.hpp"
#include "kernels/shared/qr_launch.hpp"

namespace gcmap::gpu {

struct QrShape {
  enum class Method { none, in_block, in_memory };  // the last two are files in kernels/qr

  Method method = Method::none;
  bool is_fused = false;  // with the step: fused_in_block.cuh or fused_pass.cuh

  // These describe the kernel of in_block.cuh, or of fused_pass.cuh.
  int threads = 0;
  int blocks_per_processor = 1;
  u64 shared_bytes = 0;  // dynamic
  u64 static_shared_bytes = 0;
  int maps = 0;  // in_block.cuh is compiled for one N
};

// The decomposition in kernels of its own, which every workload can use.
QrShape separate_qr(const Model& model, const engine::Hardware& hardware, const engine::Workload& load);
// The decomposition in the batched kernel, if a system fits in shared memory.
std::optional<QrShape> qr_in_batched_kernel(const Model& model, const engine::Hardware& hardware,
                                            const engine::Workload& load);
// The decomposition in the update pass of the streaming kernel, if the model allows it.
std::optional<QrShape> qr_in_update_pass(const Model& model, const engine::Hardware& hardware,
                                         const engine::Workload& load);

// The time of one decomposition of all systems, without the exchange between ranks. For one in the update pass, it is
// the time that it adds.
double qr_seconds(const QrShape& shape, const Model& model, const engine::Hardware& hardware,
                  const engine::Workload& load);

}  // namespace gcmap::gpu
