// Adds partial sums over all tiles of all ranks in the order of the reduction tree, with kernels/qr/node_sums.cuh.
#pragma once

#include "gpu/launcher.hpp"
#include "gpu/tree_levels.hpp"

namespace gcmap::gpu {

// The sums come in sets, and each set has `elements` sums for each tile.
class NodeSums {
 public:
  // The leaves of the tree: [set][tile][element].
  struct Tiles {
    double* values;
    u64 count;  // for each set
  };

  // The summing ends with at most `most_top_nodes` nodes.
  NodeSums(const Program& program, const engine::Batch& batch, u64 most_sets, u32 elements, u64 most_top_nodes,
           const cuda::Stream& stream);

  // Where the caller puts the sums of this rank's tiles.
  [[nodiscard]] Tiles tiles() const { return {levels_.front().values.get(), levels_.front().nodes}; }
  // Returns the top level, which is the same on all ranks. Collective for a split batch.
  [[nodiscard]] TreeNodes enqueue(u64 sets) const;

 private:
  DeviceExchange* exchange_;
  cudaKernel_t kernel_;
  u32 elements_;
  const cuda::Stream& stream_;
  std::vector<TreeLevel> levels_;
};

}  // namespace gcmap::gpu
