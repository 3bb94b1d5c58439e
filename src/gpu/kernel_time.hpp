// A performance model of the GPU kernels: whether a shape fits on a multiprocessor, and how long its step takes.
#pragma once

#include <optional>

#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

// Returns the shape, with `blocks_per_processor` set, and its time. Returns nothing if it needs too many registers, too
// much shared memory or too much code.
std::optional<Estimate> fit_and_time(KernelShape shape, const KernelProfile& profile, const Model& model,
                                     const engine::Hardware& hardware, const engine::Workload& load);

}  // namespace gcmap::gpu
