// How one streaming kernel hands over to the next: a notebook for each member, and a level of the tree.
#pragma once

#include "kernels/recorder.cuh"

namespace gcmap::kernels {

// What passes from kernel to kernel for one member.
struct StepState {
  static constexpr int kPhases = 2 * kReplay;

  SystemScalars system;
  model::Uniforms steps[kPhases];  // by t modulo their number
};
static_assert(sizeof(StepState) <= kStepStateBytes);

GCMAP_INLINE StepState& step_state_of(const StreamingLaunch& launch, u64 member) {
  return *reinterpret_cast<StepState*>(launch.step_states + member * kStepStateBytes);
}

// From sm_90 on a kernel may start before the one ahead of it has ended. Each small kernel waits first and then lets
// the next one start; so a pass can read its arrays, and replay all but the newest step, while they run.
GCMAP_INLINE void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
GCMAP_INLINE void allow_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A block's place in a level of the tree.
struct BlockNode {
  u32 member;
  u32 node;

  GCMAP_INLINE explicit BlockNode(const StreamingLaunch& launch) {
    // Every other pass runs backwards, to start with what the last one left in L2.
    const u32 block = launch.phase % 2 == 1 ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    member = launch.batch.members == 1 ? 0 : block / u32(launch.out_count);
    node = block - member * u32(launch.out_count);
  }

  template <int P>
  GCMAP_INLINE void write(const StreamingLaunch& launch, const Partials<P>& nodes) const {
    if (threadIdx.x != 0) return;
    GCMAP_FOR (k, Partials<P>::kCount)
      launch.out[(u64(member) * Partials<P>::kCount + k) * launch.out_pitch + node] = nodes.value[k];
  }
};

// A kernel may have only 48 KB of static shared memory, so a model's reductions pass through it in rounds of so many.
constexpr int kMaxReductionsPerRound = 128;

// The rounds from reduction First on.
template <int Warps, int P, int First = 0>
GCMAP_INLINE void combine_in_rounds(Partials<P>& nodes, double (*warp_partials)[Warps]) {
  constexpr int kInRound =
      Partials<P>::kCount - First < kMaxReductionsPerRound ? Partials<P>::kCount - First : kMaxReductionsPerRound;
  if (threadIdx.x % kWarp == 0)
    GCMAP_FOR (k, kInRound) warp_partials[k][threadIdx.x / kWarp] = nodes.value[First + k];
  __syncthreads();
  if (threadIdx.x < kWarp) {
    GCMAP_FOR (k, kInRound)
      nodes.value[First + k] =
          WarpTree<Warps>::root(Partials<P>::kind(First + k), warp_partials[k], blockDim.x / kWarp);
  }
  if constexpr (First + kInRound < Partials<P>::kCount) {
    __syncthreads();
    combine_in_rounds<Warps, P, First + kInRound>(nodes, warp_partials);
  }
}

// Combines the nodes of a block's warps, at most Warps of them, in its first warp.
template <int Warps, int P>
GCMAP_INLINE Partials<P> combine_warps(Partials<P> nodes) {
  if constexpr (Partials<P>::kCount > 0) {
    alignas(16)
        __shared__ double warp_partials[Partials<P>::kCount < kMaxReductionsPerRound ? Partials<P>::kCount
                                                                                     : kMaxReductionsPerRound][Warps];
    combine_in_rounds<Warps>(nodes, warp_partials);
  }
  return nodes;
}

GCMAP_INLINE int row_at(const Schedule& schedule, u64 t) { return ScheduleCursor(schedule, t).row_at(schedule, t); }

}  // namespace gcmap::kernels
