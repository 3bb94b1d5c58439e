#include "gpu/tree_levels.hpp"

namespace gcmap::gpu {

std::vector<TreeLevel> make_tree_levels(const engine::Batch& batch, TreeShape shape, const cuda::Stream& stream) {
  std::vector<TreeLevel> levels;
  const auto add = [&](u64 count, u64 fan_in, Range written) {
    levels.push_back({cuda::zeros<double>(shape.sums * count, stream), count, u32(fan_in), written});
  };
  const auto add_whole = [&](u64 count, u64 fan_in) { add(count, fan_in, {0, count}); };
  const auto add_parents = [&] { add_whole(divide_up(levels.back().count, shape.most_fan_in), shape.most_fan_in); };
  add_whole(divide_up(batch.own_maps().size(), shape.tiles_per_leaf * kTile), 0);
  if (batch.split) {
    u64 per_subtree = batch.partition.tiles_per_subtree() / shape.tiles_per_leaf;
    for (; per_subtree > shape.most_fan_in; per_subtree /= shape.most_fan_in) add_parents();
    add(batch.partition.subtrees(), per_subtree, batch.partition.subtrees_of(batch.rank));
    add_whole(batch.partition.subtrees(), 0);
  }
  while (levels.back().count > shape.most_top_nodes) add_parents();
  return levels;
}

}  // namespace gcmap::gpu
