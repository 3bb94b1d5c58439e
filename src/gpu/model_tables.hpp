// Prints the constants and tables of the generated headers.
#pragma once

#include <string>

#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

std::string shape_header(const Model& model, const KernelShape& shape, u64 step_state_bytes);
// The first part of model.cuh: the model's sizes, its tables of passes, fields and histograms, and the struct `Maps`.
std::string model_tables(const Model& model, const KernelProfile& profile);

}  // namespace gcmap::gpu
