// Adds the nodes of one level of the reduction tree, where each node is a row of many sums.
//
// A block takes 32 elements of up to kMaxNodeFanIn nodes. Each lane has one element, and each warp adds kNodesPerThread
// consecutive nodes. After a __syncthreads(), the first warp adds the warps' results.
#pragma once

#include "kernels/qr/constants.cuh"

namespace gcmap::kernels {

// Adds `count` nodes, which are `pitch` apart. There are at most kNodesPerThread.
GCMAP_INLINE double add_nodes(const double* nodes, u64 pitch, i64 count) {
  double sums[qr::kNodesPerThread];
  GCMAP_FOR (k, qr::kNodesPerThread) sums[k] = k < count ? nodes[k * pitch] : 0.0;
#pragma unroll
  for (int distance = 1; distance < qr::kNodesPerThread; distance *= 2) {
#pragma unroll
    for (int k = 0; k < qr::kNodesPerThread; k += 2 * distance) sums[k] += sums[k + distance];
  }
  return sums[0];
}

extern "C" __global__ void __launch_bounds__(qr::kMaxNodeFanIn / qr::kNodesPerThread * kWarp)
    sum_nodes(const __grid_constant__ qr::NodeLaunch launch) {
  __shared__ double of_warp[qr::kMaxNodeFanIn / qr::kNodesPerThread][kWarp];
  const u32 strips = divide_up(launch.elements, kWarp);
  const u32 lane = threadIdx.x % kWarp;
  const u32 element = blockIdx.x % strips * kWarp + lane;
  const u64 node = blockIdx.x / strips % u32(launch.out_count);
  const u64 set = blockIdx.x / strips / u32(launch.out_count);
  const u64 first = node * launch.fan_in + threadIdx.x / kWarp * qr::kNodesPerThread;
  const u64 end = min((node + 1) * launch.fan_in, launch.in_count);
  const bool has_element = element < launch.elements;
  const double* in = launch.in + (set * launch.in_count + first) * launch.elements + element;
  of_warp[threadIdx.x / kWarp][lane] = add_nodes(in, launch.elements, has_element ? i64(end - first) : 0);
  __syncthreads();
  if (threadIdx.x >= kWarp || !has_element) return;
  launch.out[(set * launch.out_pitch + node) * launch.elements + element] =
      add_nodes(&of_warp[0][lane], kWarp, blockDim.x / kWarp);
}

}  // namespace gcmap::kernels
