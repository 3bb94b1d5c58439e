#include "gpu/tree_levels.hpp"

#include "comm/sections.hpp"

namespace gcmap::gpu {
namespace {

class LevelBuilder {
 public:
  LevelBuilder(TreeShape shape, const cuda::Stream& stream) : shape_(shape), stream_(stream) {}

  TreeLevel& add_level(u64 slots) {
    return levels.emplace_back(
        TreeLevel{.values = cuda::zeros<double>(shape_.sums * slots, stream_), .nodes = slots, .slots = slots});
  }

  void add_parents(u64 fan_in) {
    const u64 children = levels.back().nodes;
    const u64 parents = divide_up(children, fan_in);
    std::vector<TreeTask> tasks;
    for (u64 parent = 0; parent < parents; ++parent)
      add_tasks({parent * fan_in, std::min(children, (parent + 1) * fan_in)}, parent, tasks);
    set_tasks(add_level(parents), tasks);
  }

  void add_exchange(const comm::Sections& sections) {
    // One kernel reduces two levels, if blocks share a section. A section has at most 64 subtrees, so a parent that is
    // added here lies within one of them.
    u64 tiles_per_node = shape_.tiles_per_leaf;
    const auto is_too_large = [&](const comm::Section& section) {
      return section.tiles.size() > tiles_per_node * shape_.most_fan_in * shape_.most_fan_in;
    };
    for (; std::ranges::any_of(sections.own(), is_too_large); tiles_per_node *= shape_.most_fan_in)
      add_parents(shape_.most_fan_in);

    std::vector<TreeTask> tasks;
    for (const auto& [tiles, slot] : sections.own())
      add_tasks({tiles.begin / tiles_per_node, divide_up(tiles.end, tiles_per_node)}, slot, tasks);
    set_tasks(add_level(sections.slots()), tasks);

    TreeLevel& merged = add_level(sections.slots());
    merged.is_merged = true;
    merged.nodes = sections.top_nodes();
    if (merged.nodes < merged.slots) merged.first_slots = cuda::uploaded(sections.first_slots(), stream_);
  }

  std::vector<TreeLevel> levels;

 private:
  void add_tasks(Range nodes, u64 slot, std::vector<TreeTask>& tasks) const {
    const u32 first_sharer = tasks.size();
    const u32 sharers = divide_up(nodes.size(), shape_.most_fan_in);
    for (u64 first = nodes.begin; first < nodes.end; first += shape_.most_fan_in) {
      tasks.push_back(
          {u32(first), u32(std::min(shape_.most_fan_in, nodes.end - first)), u32(slot), first_sharer, sharers});
    }
  }

  void set_tasks(TreeLevel& level, const std::vector<TreeTask>& tasks) const {
    level.tasks = cuda::uploaded(tasks, stream_);
    for (const TreeTask& task : tasks) level.fan_in = std::max<u64>(level.fan_in, task.count);
    if (std::ranges::all_of(tasks, [](const TreeTask& task) { return task.sharers == 1; })) return;
    level.task_results = cuda::DeviceBuffer<double>(shape_.sums * tasks.size());
    level.finished = cuda::zeros<u32>(shape_.sums * tasks.size(), stream_);
  }

  TreeShape shape_;
  const cuda::Stream& stream_;
};

}  // namespace

std::vector<TreeLevel> make_tree_levels(const engine::Batch& batch, TreeShape shape, const cuda::Stream& stream) {
  LevelBuilder builder(shape, stream);
  builder.add_level(divide_up(batch.own_maps().size(), shape.tiles_per_leaf * kTile));
  if (batch.split) builder.add_exchange({batch.partition, batch.rank});
  while (builder.levels.back().nodes > shape.most_top_nodes) builder.add_parents(shape.fan_in);
  return std::move(builder.levels);
}

}  // namespace gcmap::gpu
