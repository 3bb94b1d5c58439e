// Enqueues what follows a streaming update pass in a model with windows: the kernels of kernels/streaming_windows.cuh,
// and if the batch is split, an allreduce of the subtrees' totals and the messages with the prefix sums.
#pragma once

#include <array>

#include "gpu/launcher.hpp"

namespace gcmap::gpu {

class WindowLauncher {
 public:
  // A block of the update pass takes `node_maps` maps.
  WindowLauncher(const Program& program, const engine::Batch& batch, u64 node_maps, const cuda::Stream& stream);

  // Takes the values of Engine::set_parameters. Returns whether the messages have changed.
  bool set_parameters(std::span<const double> values);
  // `buffer` is the one of WindowLayout that the pass has written. The pass must be the last thing in the stream.
  void enqueue(const BatchView& view, u32 buffer) const;
  // For StreamingLaunch::node_order.
  [[nodiscard]] const u32* node_order() const { return node_order_.get(); }

 private:
  // A level above the tiles.
  struct Level {
    u64 fan_in = 0;
    Range own;                            // the nodes that this rank computes
    u64 nodes = 0;                        // of each window; those of all ranks if the level is merged
    cuda::DeviceBuffer<double> sums;      // on the way up, and otherwise the prefixes
    cuda::DeviceBuffer<double> unmerged;  // this rank's among zeros, if the ranks exchange the level
  };

  void plan_messages();

  const Program& program_;
  const engine::Batch& batch_;
  const cuda::Stream& stream_;
  cudaKernel_t sum_level_, scan_level_;
  u64 node_maps_;
  cuda::DeviceBuffer<u32> node_order_;  // only for whole systems
  std::vector<Level> levels_;
  std::vector<u64> radii_;              // [system][window]
  std::array<comm::Halo, 2> messages_;  // for each buffer
};

}  // namespace gcmap::gpu
