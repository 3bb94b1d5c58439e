// The constants and tables at the head of the generated headers.
#pragma once

#include <algorithm>
#include <string>

#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

// Of each stage. The fields' stage has a blank one if the model has none, since its exchange also keeps threads in
// step.
inline std::array<int, 4> exchanged_reductions(const engine::StepProfile& profile) {
  std::array counts = profile.reductions;
  counts[1] = std::max(counts[1], 1);
  return counts;
}

std::string shape_header(const Model& model, const KernelShape& shape, u64 step_state_bytes);
// Counts, fields, reductions, histograms and `Maps`.
std::string model_tables(const Model& model, const engine::StepProfile& profile);

}  // namespace gcmap::gpu
