// The levels of the reduction tree above the blocks of a streaming pass.
//
// A block reduces up to kMaxFanIn nodes of one member. Each thread combines a few consecutive nodes, each warp combines
// its lanes with shuffles, and after a __syncthreads() the first warp combines the warps' results. `reduce_level`
// writes that result as a node of the next level. It waits for the previous kernel before it reads anything (see
// step_state.cuh).
#pragma once

#include "kernels/step_state.cuh"

namespace gcmap::kernels {

// Combines at most `launch.fan_in` nodes, from `first` on. Only the block's first warp gets the result.
template <int P>
GCMAP_INLINE Partials<P> tree_reduce(const StreamingLaunch& launch, u64 member, u64 first) {
  using Tree = WarpTree<kMaxFanIn / (kTreeThreads / kWarp)>;
  const u64 end = min(first + launch.fan_in, launch.in_count);
  const u64 thread_first = first + threadIdx.x * Tree::kNodesPerLane;
  Partials<P> nodes;
  GCMAP_FOR (k, Partials<P>::kCount) {
    const double* in = launch.in + (member * Partials<P>::kCount + k) * launch.in_count;
    const Combine kind = Partials<P>::kind(k);
    nodes.value[k] =
        Tree::root(kind, [&](int j) { return thread_first + j < end ? in[thread_first + j] : neutral(kind); });
  }
  return combine_warps<kTreeThreads / kWarp>(nodes);
}

template <int P>
GCMAP_INLINE void reduce_level(const StreamingLaunch& launch) {
  await_previous_kernel();
  allow_next_kernel();
  const BlockNode block(launch);
  block.write(launch, tree_reduce<P>(launch, block.member, u64(block.node) * launch.fan_in));
}

}  // namespace gcmap::kernels
