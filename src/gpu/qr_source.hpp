// Generates the header that specialises the device code in kernels/qr. It depends only on the number and the precision
// of the tangent vectors, so models share its compiled kernels.
#pragma once

#include "gpu/model_source.hpp"
#include "gpu/qr_shape.hpp"

namespace gcmap::gpu {

// The kernels of in_block.cuh if that has a shape, and otherwise those of in_memory.cuh.
KernelSource qr_source(const Model& model, const std::optional<BlockQrShape>& in_block);
KernelSource localisation_source(const Model& model);

}  // namespace gcmap::gpu
