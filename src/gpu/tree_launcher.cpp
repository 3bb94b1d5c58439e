#include "gpu/tree_launcher.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gcmap::gpu {
namespace {

void write_to(const TreeLevel& level, StreamingLaunch& launch) {
  launch.out = level.nodes.get() + level.written.begin;
  launch.out_count = level.written.size();
  launch.out_pitch = level.count;
}

}  // namespace

TreeLauncher::TreeLauncher(const Program& program, const engine::Batch& batch, u64 most_reductions, u64 tiles_per_leaf,
                           const cuda::Stream& stream)
    : program_(program),
      stream_(stream),
      levels_(make_tree_levels(batch,
                               {.sums = batch.members * most_reductions,
                                .tiles_per_leaf = tiles_per_leaf,
                                .most_fan_in = kMaxFanIn,
                                .most_top_nodes = kMaxFanIn},
                               stream)) {}

void TreeLauncher::set_output(StreamingLaunch& launch) const { write_to(levels_.front(), launch); }

void TreeLauncher::enqueue(const TreeKernels& kernels, StreamingLaunch launch, bool follows_kernel) const {
  const u64 members = launch.batch.members;
  const auto tree_reduce = [&](cudaKernel_t kernel, const TreeLevel& from, u64 fan_in, u64 blocks) {
    launch.in = from.nodes.get();
    launch.in_count = from.count;
    launch.fan_in = fan_in;
    stream_.launch(kernel,
                   {.blocks = blocks * members,
                    .threads = std::max<u64>(32, std::bit_ceil(fan_in) * kTreeThreads / kMaxFanIn),
                    .overlaps = std::exchange(follows_kernel, true) && program_.hardware.architecture >= 90},
                   &launch);
  };
  for (size_t l = 1; l < levels_.size() && kernels.reductions > 0; ++l) {
    const TreeLevel& level = levels_[l];
    write_to(level, launch);
    if (level.fan_in > 0) {
      tree_reduce(kernels.reduce_level, levels_[l - 1], level.fan_in, launch.out_count);
    } else {
      program_.exchange->merge_subtrees(levels_[l - 1].nodes.get(), launch.out,
                                        members * kernels.reductions * level.count, stream_);
      follows_kernel = false;
    }
  }
  tree_reduce(kernels.finalize_pass, levels_.back(), levels_.back().count, 1);
}

}  // namespace gcmap::gpu
