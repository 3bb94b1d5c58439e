// A model of the GPU kernels: whether a shape fits on a multiprocessor, and how long its step takes.
#pragma once

#include <optional>

#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

// Sets the shape's `blocks_per_processor`. Nothing if it needs more registers or shared memory than there are.
std::optional<Estimate> fit_and_time(KernelShape shape, const KernelProfile& profile, const Model& model,
                                     const engine::Hardware& hardware, const engine::Workload& load);

}  // namespace gcmap::gpu
