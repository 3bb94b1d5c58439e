// The levels of the reduction tree that successive kernels keep in device memory.
#pragma once

#include "engine/batch.hpp"
#include "gpu/cuda.hpp"

namespace gcmap::gpu {

struct TreeLevel {
  cuda::DeviceBuffer<double> nodes;
  u64 count = 0;  // nodes for each sum
  // The nodes of the level below for each node. It is 0 for the first level, and for the one that the allreduce writes.
  u32 fan_in = 0;
  Range written;  // the nodes that this rank writes
};

struct TreeShape {
  u64 sums;
  u64 tiles_per_leaf;  // a power of two, and at most a subtree
  u64 most_fan_in;     // a power of two
  u64 most_top_nodes;
};

// The first level has this rank's leaves. For a split batch, one level has this rank's subtrees among zeros, and the
// next those of all ranks.
std::vector<TreeLevel> make_tree_levels(const engine::Batch& batch, TreeShape shape, const cuda::Stream& stream);

}  // namespace gcmap::gpu
