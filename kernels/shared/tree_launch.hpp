// What the host tells the kernels that reduce a level of the reduction tree: those of tree_reduce.cuh, where a sum has
// one number at each place, and that of qr/node_sums.cuh, where it has a row of them.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap {

// A level of the tree, as [sum][slot]. Each node has one slot, unless the level is the message that the ranks have
// exchanged. Node n is then the combination of the slots first_slots[n] to first_slots[n + 1] - 1, from left to right;
// see comm/sections.hpp.
struct TreeNodes {
  const double* values;
  const u32* first_slots;  // null if each node has one slot
  u32 count;
  u32 slots;
};

// The work of one block for one sum: to combine `count` nodes, from `first` on, into one slot of the next level. If a
// slot has too many nodes for a block, consecutive tasks share it, and the last block to finish combines their results.
struct TreeTask {
  u32 first;
  u32 count;
  u32 slot;
  u32 first_sharer;
  u32 sharers;
};

struct LevelLaunch {
  TreeNodes in;
  const TreeTask* tasks;
  u32 task_count;
  u32 out_slots;
  double* out;
  // Only for tasks that share a slot. Both are [sum][task].
  double* task_results;
  u32* finished;  // at the first sharer, the number that have finished; 0 between launches
};

// The rest is for tree_reduce.cuh.
constexpr u32 kTreeThreads = 512;  // the most in a block
constexpr u32 kTreeNodesPerThread = 8;
constexpr u32 kMaxFanIn = kTreeThreads * kTreeNodesPerThread;

// The threads that combine this many nodes of one sum: a power of two.
GCMAP_INLINE u32 threads_for_nodes(u32 nodes) {
  return nodes <= kTreeNodesPerThread ? 1 : 1U << (64 - ieee::leading_zeros((nodes - 1) / kTreeNodesPerThread));
}

// Whether one block should find the roots of all these sums. Beyond two rounds of its threads, it is faster to let many
// blocks reduce a level first.
GCMAP_INLINE bool fits_one_block(const TreeNodes& nodes, u64 sums) {
  return nodes.count <= kTreeNodesPerThread ||
         (nodes.count <= kMaxFanIn && sums * threads_for_nodes(nodes.slots) <= 2UL * kTreeThreads);
}

}  // namespace gcmap
