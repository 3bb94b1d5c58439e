#include "gpu/node_sums.hpp"

#include "kernels/shared/qr_launch.hpp"

namespace gcmap::gpu {

NodeSums::NodeSums(const Program& program, const engine::Batch& batch, u64 most_sets, u32 elements, u64 most_top_nodes,
                   const cuda::Stream& stream)
    : exchange_(program.exchange),
      kernel_(program.library.kernel("sum_nodes")),
      elements_(elements),
      stream_(stream),
      levels_(make_tree_levels(batch,
                               {.sums = most_sets * elements,
                                .tiles_per_leaf = 1,
                                .most_fan_in = qr::kMaxNodeFanIn,
                                .fan_in = qr::kMaxNodeFanIn,
                                .most_top_nodes = most_top_nodes},
                               stream)) {}

TreeNodes NodeSums::enqueue(u64 sets) const {
  for (size_t l = 1; l < levels_.size(); ++l) {
    const TreeLevel& below = levels_[l - 1];
    const TreeLevel& level = levels_[l];
    if (level.is_merged) {
      exchange_->merge_sections(below.values.get(), level.values.get(), sets * level.slots * elements_, stream_);
      continue;
    }
    const qr::NodeLaunch launch{level.launch_from(below), elements_};
    stream_.launch(kernel_,
                   {.blocks = sets * level.tasks.size() * divide_up(elements_, 32),
                    .threads = 32 * divide_up(level.fan_in, qr::kNodesPerThread)},
                   &launch);
  }
  return levels_.back().as_input();
}

}  // namespace gcmap::gpu
