// Generates the two headers that specialise the device code in kernels/ for one model and one kernel shape.
#pragma once

#include <string>

#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

struct KernelSource {
  std::string main;          // the translation unit, which includes on_chip.cuh or streaming.cuh
  std::string shape;         // shape.cuh
  std::string model;         // model.cuh
  u64 step_state_bytes = 0;  // the memory to allocate for each member's StepState
};

KernelSource kernel_source(const Model& model, const KernelShape& shape);

}  // namespace gcmap::gpu
