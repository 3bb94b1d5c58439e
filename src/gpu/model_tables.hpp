// The constants and tables at the head of the generated headers.
#pragma once

#include <string>

#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

std::string shape_header(const Model& model, const KernelShape& shape, u64 step_state_bytes);
// Counts, fields, reductions, histograms and `Maps`.
std::string model_tables(const Model& model, const KernelProfile& profile);

}  // namespace gcmap::gpu
