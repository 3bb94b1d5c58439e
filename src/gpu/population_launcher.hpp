// Enqueues the streaming kernels for the populations (kernels/streaming_populations.cuh), and the allreduce between
// them if the batch is split.
#pragma once

#include "gpu/launcher.hpp"

namespace gcmap::gpu {

class PopulationLauncher {
 public:
  PopulationLauncher(const Program& program, u64 members, std::span<const PieceLevel> levels,
                     const cuda::Stream& stream);

  void begin_start(const StreamingLaunch& launch) const { launch_for_each_population("begin_populations", launch); }
  void restore(const StreamingLaunch& launch) const { launch_for_each_population("restore_populations", launch); }
  // It must directly follow the kernel that finishes this pass for the whole system.
  void finish_pass(size_t pass, const StreamingLaunch& launch) const;

 private:
  struct Level {
    PieceLevel tasks;
    cuda::DeviceBuffer<double> own;
    cuda::DeviceBuffer<double> merged;  // only if the ranks exchange it
  };
  struct PassKernels {
    cudaKernel_t level = nullptr;  // only if the pass has reductions by population
    std::vector<cudaKernel_t> phases;
  };

  void launch_for_each_population(const char* kernel, const StreamingLaunch& launch) const;

  const Program& program_;
  const cuda::Stream& stream_;
  std::vector<Level> levels_;
  std::vector<PassKernels> passes_;
};

}  // namespace gcmap::gpu
