// Plans how a rank combines the pieces of its tiles into a result for each population; see
// kernels/shared/populations.hpp.
#pragma once

#include <optional>
#include <vector>

#include "engine/batch.hpp"
#include "kernels/shared/populations.hpp"

namespace gcmap::engine {

struct PopulationTree {
  // The blocks of a GPU that share a whole system exchange nodes of `tiles_per_node` tiles, as the ranks of a split one
  // exchange subtrees.
  explicit PopulationTree(const Batch& batch, std::optional<u64> tiles_per_node = {});

  std::vector<PopulationTile> tiles;              // of this rank
  std::vector<unsigned short> mixed_populations;  // [mixed tile][map]
  u64 leaf_slots = 0;                             // for the pieces of the tiles

  std::vector<PieceLevel> levels;  // often there is none
  // Those of the levels, and then one for each population, which takes its root from the last level.
  std::vector<PieceTask> tasks;
  u64 first_root_task = 0;
  std::vector<u32> first_task_of_node;  // for the nodes of the merged level that this rank computes, and then their end

  [[nodiscard]] u64 level_slots() const { return levels.empty() ? 0 : levels.back().slots_below + levels.back().slots; }
};

}  // namespace gcmap::engine
