#include "gpu/tree_launcher.hpp"

#include <algorithm>
#include <utility>

namespace gcmap::gpu {
namespace {

// A block is the faster the fewer nodes it has, and four times fewer than it can take still leave few for the top.
constexpr u64 kFanIn = kMaxFanIn / 4;

}  // namespace

TreeLauncher::TreeLauncher(const Program& program, const engine::Batch& batch, u64 most_reductions, u64 tiles_per_leaf,
                           const cuda::Stream& stream)
    : program_(program),
      stream_(stream),
      levels_(make_tree_levels(batch,
                               {.sums = batch.members * most_reductions,
                                .tiles_per_leaf = tiles_per_leaf,
                                .most_fan_in = kMaxFanIn,
                                .fan_in = kFanIn,
                                .most_top_nodes = kTreeNodesPerThread},
                               stream)) {}

void TreeLauncher::set_output(StreamingLaunch& launch) const {
  launch.out = levels_.front().values.get();
  launch.out_count = launch.out_pitch = levels_.front().nodes;
}

void TreeLauncher::enqueue(const TreeKernels& kernels, StreamingLaunch launch, bool follows_kernel) const {
  const u64 sums = launch.batch.members * kernels.reductions;
  const auto launch_kernel = [&](cudaKernel_t kernel, u64 blocks, u64 threads) {
    if (blocks == 0) return;
    stream_.launch(kernel,
                   {.blocks = blocks,
                    .threads = std::clamp<u64>(round_up(threads, 32), 32, kTreeThreads),
                    .overlaps = std::exchange(follows_kernel, true) && program_.hardware.architecture >= 90},
                   &launch);
  };
  auto level = levels_.begin();
  for (bool awaits_ranks = launch.batch.split;
       sums > 0 && (awaits_ranks || !fits_one_block(level->as_input(), kernels.reductions)); ++level) {
    const TreeLevel& next = level[1];
    if (next.is_merged) {
      program_.exchange->merge_sections(level->values.get(), next.values.get(), sums * next.slots, stream_);
      awaits_ranks = follows_kernel = false;
    } else {
      launch.level = next.launch_from(*level);
      launch_kernel(kernels.reduce_level, sums * next.tasks.size(), threads_for_nodes(next.fan_in));
    }
  }
  launch.level = {.in = level->as_input()};
  launch_kernel(kernels.finalize_pass, launch.batch.members,
                level->slots == 1 ? 1 : kernels.reductions * threads_for_nodes(level->nodes));
}

}  // namespace gcmap::gpu
