#include "engine/population_tree.hpp"

#include <algorithm>

namespace gcmap::engine {
namespace {

// The tree of a root's task may begin at any multiple of this, since its two halves are then nodes of the reduction
// tree. It does not matter whether they are siblings, because nothing else joins either before they meet.
constexpr u64 kHalf = PieceTask::kLeaves / 2;

// The nodes of one level that a rank has.
struct Nodes {
  Range maps;
  u64 size;  // in maps

  [[nodiscard]] u64 count() const { return divide_up(maps.size(), size); }
  // Those with a piece of the population that has these maps.
  [[nodiscard]] Range of(Range population) const {
    const Range common = intersection(maps, population);
    if (common.empty()) return {};
    return {(common.begin - maps.begin) / size, divide_up(common.end - maps.begin, size)};
  }
};

class Planner {
 public:
  Planner(const Batch& batch, PopulationTree& tree)
      : batch_(batch), bounds_(batch.population_bounds), tree_(tree), nodes_{batch.own_maps(), kTile} {}

  // The level that is exchanged has nodes of `merged_tiles` tiles.
  void plan(std::optional<u64> merged_tiles) {
    describe_tiles();
    for (u64 rest = merged_tiles.value_or(0); rest > 0;) {
      const bool is_merged = rest <= PieceTask::kLeaves;
      add_level(std::min<u64>(rest, PieceTask::kLeaves), is_merged);
      rest = is_merged ? 0 : rest / PieceTask::kLeaves;
    }
    while (!fits_root_tasks()) add_level(PieceTask::kLeaves, false);
    tree_.first_root_task = tree_.tasks.size();
    for (u64 p = 0; p < populations(); ++p) add_task(p, nodes_of(p).begin / kHalf * kHalf, nodes_of(p), p);
  }

 private:
  [[nodiscard]] u64 populations() const { return bounds_.size() - 1; }
  [[nodiscard]] Range nodes_of(u64 p) const { return nodes_.of({bounds_[p], bounds_[p + 1]}); }
  [[nodiscard]] unsigned short population_of(u64 map) const {
    return std::ranges::upper_bound(bounds_, std::min(map, batch_.maps() - 1)) - bounds_.begin() - 1;
  }

  void describe_tiles() {
    std::vector<unsigned short>& mixed = tree_.mixed_populations;
    for (u64 first = nodes_.maps.begin; first < nodes_.maps.end; first += kTile) {
      tree_.tiles.push_back({population_of(first), population_of(first + kTile - 1), u32(mixed.size() / kTile)});
      for (u64 k = 0; tree_.tiles.back().is_mixed() && k < kTile; ++k) mixed.push_back(population_of(first + k));
    }
    tree_.leaf_slots = tree_.tiles.size() + populations();
  }

  [[nodiscard]] bool fits_root_tasks() const {
    for (u64 p = 0; p < populations(); ++p) {
      if (nodes_of(p).begin % kHalf + nodes_of(p).size() > PieceTask::kLeaves) return false;
    }
    return true;
  }

  void add_task(u64 population, u64 first_leaf, Range nodes, u64 result_slot) {
    tree_.tasks.push_back(
        {u32(first_leaf + population), u32(nodes.begin - first_leaf), u32(nodes.end - first_leaf), u32(result_slot)});
  }

  void add_level(u64 fan_in, bool is_merged) {
    const Nodes above{is_merged ? Range{0, batch_.maps()} : nodes_.maps, nodes_.size * fan_in};
    const u64 first_own = (nodes_.maps.begin - above.maps.begin) / above.size;
    const u64 first_task = tree_.tasks.size();
    for (u64 p = 0; p < populations(); ++p) {
      const Range nodes = nodes_of(p);
      for (u64 first = nodes.begin / fan_in * fan_in; first < nodes.end; first += fan_in) {
        if (is_merged) tree_.first_task_of_node.resize(first / fan_in + 1, u32(tree_.tasks.size()));
        add_task(p, first, intersection(nodes, {first, first + fan_in}), first_own + first / fan_in + p);
      }
    }
    if (is_merged) tree_.first_task_of_node.push_back(u32(tree_.tasks.size()));
    tree_.levels.push_back({u32(first_task), u32(tree_.tasks.size() - first_task), u32(tree_.level_slots()),
                            u32(above.count() + populations()), is_merged});
    nodes_ = above;
  }

  const Batch& batch_;
  const std::vector<u64>& bounds_;
  PopulationTree& tree_;
  Nodes nodes_;  // of the last level so far
};

}  // namespace

PopulationTree::PopulationTree(const Batch& batch, std::optional<u64> tiles_per_node) {
  Planner(batch, *this).plan(batch.split ? batch.partition.tiles_per_subtree() : tiles_per_node);
}

}  // namespace gcmap::engine
