// The levels of the reduction tree above the blocks of a streaming pass.
//
// Each thread combines kTreeNodesPerThread consecutive nodes of one sum, each warp combines its lanes with shuffles,
// and after a __syncthreads() the first warp combines the warps' results. Different sums go to different threads, so
// many sums take little longer than one. `reduce_level` has a block for each sum and TreeTask, and waits for the
// previous kernel before it reads any node (see step_state.cuh). `tree_reduce` takes all sums of a member in one block.
#pragma once

#include "kernels/last_block.cuh"
#include "kernels/step_state.cuh"

namespace gcmap::kernels {

// The kind of reduction `sum`, which need not be known at compile time. If all kinds are the same, this is a constant.
template <int P>
GCMAP_INLINE Combine kind_of(u32 sum) {
  Combine kind = Partials<P>::kind(0);
  GCMAP_FOR (k, Partials<P>::kCount) kind = sum == k ? Partials<P>::kind(k) : kind;
  return kind;
}

// Combines a thread's nodes, from `first` on, but none from `end` on. `slots` and `first_slots` are those of one sum.
GCMAP_INLINE double combine_nodes(Combine kind, const double* slots, const u32* first_slots, u32 first, u32 end) {
  constexpr int kCount = kTreeNodesPerThread;
  double nodes[kCount];
  if (first_slots != nullptr) {
    u32 bounds[kCount + 1];
    GCMAP_FOR (j, kCount + 1) bounds[j] = first_slots[min(first + j, end)];
    u32 most_slots = 0;
    GCMAP_FOR (j, kCount) {
      nodes[j] = first + j < end ? slots[bounds[j]] : neutral(kind);
      most_slots = max(most_slots, bounds[j + 1] - bounds[j]);
    }
#pragma unroll 1
    for (u32 s = 1; s < most_slots; ++s) {
      GCMAP_FOR (j, kCount)
        nodes[j] = combine(kind, nodes[j], bounds[j] + s < bounds[j + 1] ? slots[bounds[j] + s] : neutral(kind));
    }
  } else if (first + kCount <= end && reinterpret_cast<u64>(slots + first) % sizeof(double2) == 0) {
    GCMAP_FOR (j, kCount / 2) {
      const double2 pair = reinterpret_cast<const double2*>(slots + first)[j];
      nodes[2 * j] = pair.x;
      nodes[2 * j + 1] = pair.y;
    }
  } else {
    GCMAP_FOR (j, kCount) nodes[j] = first + j < end ? slots[first + j] : neutral(kind);
  }
  return add_in_pairs<kCount>([&](int j) { return nodes[j]; }, [&](double a, double b) { return combine(kind, a, b); });
}

// Combines each aligned set of `width` lanes, and leaves the result in all of them.
GCMAP_INLINE double combine_lanes(Combine kind, double value, u32 width) {
  for (u32 step = 1; step < width; step *= 2) value = combine(kind, value, __shfl_xor_sync(kWholeWarp, value, step));
  return value;
}

// Combines `count` nodes of one sum with the whole block.
GCMAP_INLINE double reduce_in_block(Combine kind, const double* slots, const u32* first_slots, u32 first, u32 count) {
  constexpr int kMaxWarps = kTreeThreads / kWarp;
  alignas(16) __shared__ double of_warp[kMaxWarps];
  const double of_thread =
      combine_nodes(kind, slots, first_slots, first + threadIdx.x * kTreeNodesPerThread, first + count);
  const double root = combine_adjacent_lanes<kWarp>(kind, of_thread);
  if (blockDim.x == kWarp) return root;
  if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = root;
  __syncthreads();
  return WarpTree<kMaxWarps>::root(kind, of_warp, blockDim.x / kWarp);
}

template <int P>
GCMAP_INLINE void reduce_level(const StreamingLaunch& launch) {
  const LevelLaunch& level = launch.level;
  const u64 sum = blockIdx.x / level.task_count;
  const TreeTask task = level.tasks[blockIdx.x % level.task_count];
  const Combine kind = kind_of<P>(sum % at_least_one(Partials<P>::kCount));
  await_previous_kernel();
  allow_next_kernel();
  double root =
      reduce_in_block(kind, level.in.values + sum * level.in.slots, level.in.first_slots, task.first, task.count);
  if (task.sharers > 1) {
    const u64 first_sharer = sum * level.task_count + task.first_sharer;
    if (threadIdx.x == 0) level.task_results[blockIdx.x] = root;
    if (!is_last_to_finish(level.finished + first_sharer, task.sharers)) return;
    root = reduce_in_block(kind, level.task_results + first_sharer, nullptr, 0, task.sharers);
  }
  if (threadIdx.x == 0) level.out[sum * level.out_slots + task.slot] = root;
}

// Combines all nodes of `launch.level.in`, which must be few enough for `fits_one_block`. Only the block's first warp
// gets the roots.
template <int P>
GCMAP_INLINE Partials<P> tree_reduce(const StreamingLaunch& launch, u64 member) {
  constexpr int kSums = Partials<P>::kCount;
  const TreeNodes& in = launch.level.in;
  const double* slots = in.values + member * kSums * in.slots;
  Partials<P> roots;
  if (kSums == 0 || in.slots == 1) {
    GCMAP_FOR (k, kSums) roots.value[k] = slots[k];
    return roots;
  }

  // A sum takes a power of two of threads, and leaves one partial result for each warp that has some of them.
  __shared__ double partials[kSums > kWarp ? kSums : kWarp];
  const u32 threads = threads_for_nodes(in.count);
  const u32 lanes = min(threads, u32(kWarp));
  for (u32 thread = threadIdx.x; thread < round_up(kSums * threads, kWarp); thread += blockDim.x) {
    const u32 sum = thread >> (__ffs(int(threads)) - 1);
    const Combine kind = kind_of<P>(sum);
    const double of_thread = combine_nodes(kind, slots + u64(sum) * in.slots, in.first_slots,
                                           (thread & (threads - 1)) * kTreeNodesPerThread, sum < kSums ? in.count : 0);
    const double partial = combine_lanes(kind, of_thread, lanes);
    if ((thread & (lanes - 1)) == 0 && sum < kSums) partials[thread >> (__ffs(int(lanes)) - 1)] = partial;
  }
  __syncthreads();
  if (threadIdx.x >= kWarp) return roots;
  const u32 warps = threads / kWarp;
  if (2 * kSums > kWarp || warps <= 1) {
    GCMAP_FOR (k, kSums) roots.value[k] = partials[k];
  } else {
    const double partial = threadIdx.x < kSums * warps ? partials[threadIdx.x] : 0.0;
    const double root = combine_lanes(kind_of<P>(threadIdx.x >> (__ffs(int(warps)) - 1)), partial, warps);
    GCMAP_FOR (k, kSums) roots.value[k] = __shfl_sync(kWholeWarp, root, k * warps);
  }
  return roots;
}

}  // namespace gcmap::kernels
