// The levels of the reduction tree that successive kernels keep in device memory.
#pragma once

#include "engine/batch.hpp"
#include "gpu/cuda.hpp"
#include "kernels/shared/tree_launch.hpp"

namespace gcmap::gpu {

// kernels/shared/tree_launch.hpp describes the buffers.
struct TreeLevel {
  cuda::DeviceBuffer<double> values;
  cuda::DeviceBuffer<u32> first_slots;
  u64 nodes = 0;  // these two are for each sum
  u64 slots = 0;

  // How it is computed from the level below: by the allreduce, or by a kernel with these tasks.
  bool is_merged = false;
  cuda::DeviceBuffer<TreeTask> tasks;
  u64 fan_in = 0;  // the most nodes in a task
  cuda::DeviceBuffer<double> task_results;
  cuda::DeviceBuffer<u32> finished;

  [[nodiscard]] TreeNodes as_input() const { return {values.get(), first_slots.get(), u32(nodes), u32(slots)}; }
  [[nodiscard]] LevelLaunch launch_from(const TreeLevel& below) const {
    return {below.as_input(), tasks.get(),        u32(tasks.size()), u32(slots),
            values.get(),     task_results.get(), finished.get()};
  }
};

// All but `sums` and `most_top_nodes` are powers of two.
struct TreeShape {
  u64 sums;
  u64 tiles_per_leaf;  // at most a subtree
  u64 most_fan_in;     // of a block; at least 64, the most subtrees of a section
  u64 fan_in;          // of the levels that lead to the top
  u64 most_top_nodes;
};

// The first level has this rank's leaves. For a split batch, one level has this rank's sections among zeros, and the
// next those of all ranks.
std::vector<TreeLevel> make_tree_levels(const engine::Batch& batch, TreeShape shape, const cuda::Stream& stream);

}  // namespace gcmap::gpu
