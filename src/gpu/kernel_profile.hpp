// What a model asks of a GPU kernel beside arithmetic: registers, memory traffic and reductions.
#pragma once

#include "engine/step_profile.hpp"

namespace gcmap::gpu {

// Bytes are those of one map.
struct KernelProfile : engine::StepProfile {
  explicit KernelProfile(const Model& model);

  int array_bytes = 0;
  int changing_bytes = 0;  // of the arrays that a step writes
  int carry_bytes = 0;     // of the carried values and the arrays that never change
  int live_bytes = 0;      // the most that a map needs at any one time
  int uniform_bytes = 0;   // of the values that all maps of a system share
  bool branches = false;   // whether any operation has a rare slow path

  int update_reductions = 0;  // of the update pass
  int max_reductions = 0;     // of any one pass
  int later_passes = 0;
};

// The number of reductions that the kernels run in a pass. The update pass always has at least one, if need be of
// zeros, because the threads of a system also rely on it to wait for each other.
int kernel_reductions(const Model& model, size_t pass);
int max_kernel_reductions(const Model& model);

}  // namespace gcmap::gpu
