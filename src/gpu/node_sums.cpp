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
                                .most_top_nodes = most_top_nodes},
                               stream)) {}

NodeSums::Nodes NodeSums::enqueue(u64 sets) const {
  for (size_t l = 1; l < levels_.size(); ++l) {
    const TreeLevel& from = levels_[l - 1];
    const TreeLevel& to = levels_[l];
    if (to.fan_in == 0) {
      exchange_->merge_subtrees(from.nodes.get(), to.nodes.get(), sets * to.count * elements_, stream_);
      continue;
    }
    const qr::NodeLaunch launch{.in = from.nodes.get(),
                                .in_count = from.count,
                                .out = to.nodes.get() + to.written.begin * elements_,
                                .out_count = to.written.size(),
                                .out_pitch = to.count,
                                .elements = elements_,
                                .fan_in = to.fan_in};
    const u64 warps = divide_up(std::min<u64>(to.fan_in, from.count), qr::kNodesPerThread);
    stream_.launch(kernel_, {.blocks = sets * launch.out_count * divide_up(elements_, 32), .threads = 32 * warps},
                   &launch);
  }
  return {levels_.back().nodes.get(), levels_.back().count};
}

}  // namespace gcmap::gpu
