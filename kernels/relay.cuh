// How one streaming kernel hands over to the next: a notebook for each member, and a level of the tree.
#pragma once

#include "kernels/recorder.cuh"

namespace gcmap {

// What passes from kernel to kernel for one member.
struct Notebook {
  static constexpr int kSlots = 2 * kReplay;

  System system;
  model::Uniforms steps[kSlots];  // by t modulo their number
};
static_assert(sizeof(Notebook) <= kNotebookBytes);

GCMAP_INLINE Notebook& notebook_of(const StreamingLaunch& launch, u64 member) {
  return *reinterpret_cast<Notebook*>(launch.notebooks + member * kNotebookBytes);
}

// From sm_90 on a kernel may start before the one ahead of it has ended. Each small kernel waits first and then lets
// the next one start; so a pass can read its arrays, and replay all but the newest step, while they run.
GCMAP_INLINE void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
GCMAP_INLINE void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A block's place in a level of the tree.
struct Place {
  u32 member;
  u32 node;

  GCMAP_INLINE explicit Place(const StreamingLaunch& launch) {
    // Every other pass runs backwards, to start with what the last one left in L2.
    const u32 block = launch.slot % 2 == 1 ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    member = launch.batch.members == 1 ? 0 : block / u32(launch.out_count);
    node = block - member * u32(launch.out_count);
  }

  template <int S>
  GCMAP_INLINE void write(const StreamingLaunch& launch, const Nodes<S>& nodes) const {
    if (threadIdx.x != 0) return;
    GCMAP_FOR (k, Nodes<S>::kCount)
      launch.out[(u64(member) * Nodes<S>::kCount + k) * launch.out_pitch + node] = nodes.value[k];
  }
};

// A kernel may have only 48 KB of static shared memory, so a model's reductions pass through it in rounds of so many.
constexpr int kMostJoined = 128;

// The rounds from reduction First on.
template <int Warps, int S, int First = 0>
GCMAP_INLINE void join_in_rounds(Nodes<S>& nodes, double (*slots)[Warps]) {
  constexpr int kInRound = Nodes<S>::kCount - First < kMostJoined ? Nodes<S>::kCount - First : kMostJoined;
  if (threadIdx.x % kWarp == 0)
    GCMAP_FOR (k, kInRound) slots[k][threadIdx.x / kWarp] = nodes.value[First + k];
  __syncthreads();
  if (threadIdx.x < kWarp) {
    GCMAP_FOR (k, kInRound)
      nodes.value[First + k] = WarpTree<Warps>::root(Nodes<S>::kind(First + k), slots[k], blockDim.x / kWarp);
  }
  if constexpr (First + kInRound < Nodes<S>::kCount) {
    __syncthreads();
    join_in_rounds<Warps, S, First + kInRound>(nodes, slots);
  }
}

// Combines the nodes of a block's warps, at most Warps of them, in its first warp.
template <int Warps, int S>
GCMAP_INLINE Nodes<S> join_warps(Nodes<S> nodes) {
  if constexpr (Nodes<S>::kCount > 0) {
    alignas(16) __shared__ double slots[Nodes<S>::kCount < kMostJoined ? Nodes<S>::kCount : kMostJoined][Warps];
    join_in_rounds<Warps>(nodes, slots);
  }
  return nodes;
}

GCMAP_INLINE int row_at(const Cadence& cadence, u64 t) { return Cursor(cadence, t).row_at(cadence, t); }

}  // namespace gcmap
