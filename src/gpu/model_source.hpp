// The two generated headers through which the kernels in kernels/ see a model and a shape.
#pragma once

#include <string>

#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

struct KernelSource {
  std::string main;          // includes the kernel's file
  std::string shape;         // shape.cuh
  std::string model;         // model.cuh
  u64 step_state_bytes = 0;  // that the streaming kernels need for each member
};

KernelSource kernel_source(const Model& model, const KernelShape& shape);

}  // namespace gcmap::gpu
