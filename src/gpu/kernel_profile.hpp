// What a model needs in a GPU kernel apart from arithmetic: registers, memory traffic and reductions.
#pragma once

#include "engine/step_profile.hpp"
#include "gpu/population_layout.hpp"

namespace gcmap::gpu {

// All sizes but `uniform_bytes` are per map.
struct KernelProfile : engine::StepProfile {
  explicit KernelProfile(const Model& model);

  int array_bytes = 0;
  int changing_bytes = 0;   // of the arrays that a step writes
  int temporary_bytes = 0;  // of those among them that are temporaries
  int carry_bytes = 0;      // of the carried values and the arrays that never change
  int live_bytes = 0;       // the peak size of the values that are live at the same time
  int uniform_bytes = 0;    // of the values that all maps of a system share
  bool branches = false;    // whether any operation has a rare slow path

  int update_reductions = 0;  // of the update pass
  int max_reductions = 0;     // of any one pass
  int later_passes = 0;       // with reductions
  // Whether a step reads a field's past from memory. It need not for a system's field with a delay of only 1.
  bool has_delays = false;

  int halo_values = 0;
  int halo_width = 0;
  int neighbours = 0;  // the shifts that a step reads

  int windows = 0;
  PopulationLayout populations;

  // The histograms that a kernel may count in shared memory (see kernels/histograms.cuh).
  std::vector<int> first_shared_count;  // for each histogram, or -1
  int shared_counts = 0;                // for one member
};

// The number of reductions that the kernels run in a pass. An update pass without any gets a dummy sum of zeros,
// because the kernels also rely on its reduction as a barrier.
int kernel_reductions(const Model& model, size_t pass);
int max_kernel_reductions(const Model& model);

}  // namespace gcmap::gpu
