// Adds the nodes of one level of the reduction tree, where each node is a row of many sums.
//
// A block takes 32 elements of one TreeTask, which has up to kMaxNodeFanIn nodes. Each lane has one element, and each
// warp adds kNodesPerThread consecutive nodes. After a __syncthreads(), the first warp adds the warps' results.
#pragma once

#include "kernels/last_block.cuh"
#include "kernels/qr/constants.cuh"

namespace gcmap::kernels {

// Adds up to kNodesPerThread nodes, from `first` on, but none from `end` on. The slots of the level are `pitch` apart.
GCMAP_INLINE double add_nodes(const double* slots, u64 pitch, const u32* first_slots, u32 first, u32 end) {
  double sums[qr::kNodesPerThread];
  if (first_slots == nullptr) {
    GCMAP_FOR (k, qr::kNodesPerThread) sums[k] = first + k < end ? slots[(first + k) * pitch] : 0.0;
  } else {
    GCMAP_FOR (k, qr::kNodesPerThread) sums[k] = 0.0;
    for (u32 s = 0, has_more = 1; has_more != 0; ++s) {
      has_more = 0;
      GCMAP_FOR (k, qr::kNodesPerThread) {
        const u32 slot = first_slots[min(first + k, end)] + s;
        const u32 end_slot = first_slots[min(first + k + 1, end)];
        sums[k] += slot < end_slot ? slots[slot * pitch] : 0.0;
        has_more |= u32(slot + 1 < end_slot);
      }
    }
  }
#pragma unroll
  for (int distance = 1; distance < qr::kNodesPerThread; distance *= 2) {
#pragma unroll
    for (int k = 0; k < qr::kNodesPerThread; k += 2 * distance) sums[k] += sums[k + distance];
  }
  return sums[0];
}

// The same for up to kMaxNodeFanIn nodes, with the whole block. Only the first warp gets the result.
GCMAP_INLINE double add_in_block(const double* slots, u64 pitch, const u32* first_slots, u32 first, u32 count) {
  __shared__ double of_warp[qr::kMaxNodeFanIn / qr::kNodesPerThread][kWarp];
  const u32 warp = threadIdx.x / kWarp;
  const u32 lane = threadIdx.x % kWarp;
  of_warp[warp][lane] = add_nodes(slots, pitch, first_slots, first + warp * qr::kNodesPerThread, first + count);
  __syncthreads();
  return warp == 0 ? add_nodes(&of_warp[0][lane], kWarp, nullptr, 0, blockDim.x / kWarp) : 0.0;
}

extern "C" __global__ void __launch_bounds__(qr::kMaxNodeFanIn / qr::kNodesPerThread * kWarp)
    sum_nodes(const __grid_constant__ qr::NodeLaunch launch) {
  const LevelLaunch& level = launch.level;
  const u32 elements = launch.elements;
  const u32 strips = divide_up(elements, kWarp);
  const u32 strip = blockIdx.x % strips;
  const u64 set = blockIdx.x / strips / level.task_count;
  const TreeTask task = level.tasks[blockIdx.x / strips % level.task_count];
  // The lanes beyond the last element repeat its work, but do not write.
  const u32 element = min(strip * kWarp + threadIdx.x % kWarp, elements - 1);
  const bool writes = threadIdx.x < kWarp && strip * kWarp + threadIdx.x < elements;

  double sum = add_in_block(level.in.values + set * level.in.slots * elements + element, elements, level.in.first_slots,
                            task.first, task.count);
  if (task.sharers > 1) {
    const u64 first_sharer = set * level.task_count + task.first_sharer;
    if (writes) level.task_results[u64(blockIdx.x / strips) * elements + element] = sum;
    if (!is_last_to_finish(level.finished + first_sharer * strips + strip, task.sharers)) return;
    sum = add_in_block(level.task_results + first_sharer * elements + element, elements, nullptr, 0, task.sharers);
  }
  if (writes) level.out[(set * level.out_slots + task.slot) * elements + element] = sum;
}

}  // namespace gcmap::kernels
