// Enqueues what follows a streaming pass: the kernels that reduce levels of the reduction tree, an allreduce if the
// batch is split, and the kernel that takes the roots.
#pragma once

#include "gpu/launcher.hpp"
#include "gpu/tree_levels.hpp"

namespace gcmap::gpu {

struct TreeKernels {
  cudaKernel_t reduce_level;
  cudaKernel_t finalize_pass;
  u64 reductions;
};

class TreeLauncher {
 public:
  // A pass has at most `most_reductions`, and writes one leaf for each `tiles_per_leaf` tiles.
  TreeLauncher(const Program& program, const engine::Batch& batch, u64 most_reductions, u64 tiles_per_leaf,
               const cuda::Stream& stream);

  // Tells a pass where to write its leaves.
  void set_output(StreamingLaunch& launch) const;
  // `follows_kernel` says that the pass is the last thing in the stream, so that the first kernel may overlap with it.
  void enqueue(const TreeKernels& kernels, StreamingLaunch launch, bool follows_kernel) const;

 private:
  const Program& program_;
  const cuda::Stream& stream_;
  std::vector<TreeLevel> levels_;  // each is [member][reduction][slot]
};

}  // namespace gcmap::gpu
