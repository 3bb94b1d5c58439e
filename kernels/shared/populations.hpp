// The order of the sums for populations, and the tables with which both engines form them.
//
// A reduction by population follows the reduction tree, with the maps of all other populations left out. So it has the
// bits of the same reduction with where=population == p. The part of a node that belongs to one population is a piece.
// Both indices grow with i, so each piece of a level has a slot of its own: the node's index plus the population's.
//
// Rotating a tile only swaps the operands of the operations that fold it. So a piece can be folded as if it began its
// tile.
#pragma once

#include "kernels/shared/reduction.hpp"

namespace gcmap {

// A row of a matrix is summed in this many parts. Part k adds the products of the columns k, k + 8, k + 16, ... one
// after the other. The parts are then added in pairs.
constexpr int kRowParts = 8;

// The populations that have maps in one tile. The tile is mixed if there are several.
struct alignas(8) PopulationTile {
  unsigned short first;
  unsigned short last;
  u32 mixed_before;  // the number of mixed tiles before it on this rank

  [[nodiscard]] GCMAP_INLINE bool is_mixed() const { return first != last; }
};

// Combines pieces of one population into one of the next level. They are some of the leaves of a tree with kLeaves.
struct alignas(16) PieceTask {
  static constexpr int kLeaves = 64;
  static constexpr int kLanes = 8;  // that share one task on the GPU

  u32 first_slot;  // that of the tree's first leaf
  u32 begin;
  u32 end;
  u32 result_slot;
};

// The tasks that compute one level from the level below.
struct PieceLevel {
  u32 first_task;
  u32 tasks;
  u32 slots_below;  // of all levels between the tiles and this one
  u32 slots;
  bool is_merged;  // whether the ranks, or the blocks of a team, exchange it; it then has the nodes of them all
};

}  // namespace gcmap
