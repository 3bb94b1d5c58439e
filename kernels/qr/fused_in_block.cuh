// The batched kernel and the QR decomposition of in_block.cuh as one kernel, for systems so small that launching the
// two at every step would take longer than their work.
//
// A block has one system for a whole chunk. Its teams step the system's copies up to the next decomposition, and after
// a
// __syncthreads() the whole block orthonormalises their vectors. Both parts pass the state through global memory, where
// it stays in the caches, and they use the dynamic shared memory in turn.
#pragma once

#include "kernels/on_chip.cuh"
#include "kernels/qr/in_block.cuh"

namespace gcmap::kernels {

static_assert(kWarpTeam && kThreads == kQrThreads);

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    step_with_qr(const __grid_constant__ qr::Fused<OnChipLaunch> launch) {
  const qr::Times& times = launch.qr.times;
  OnChipLaunch interval = launch.step;
  Team team(interval);
  for (u64 qr_t = times.next_due(interval.chunk.t + 1); interval.chunk.t < launch.step.chunk.end; qr_t += times.every) {
    interval.chunk.end = min(qr_t, launch.step.chunk.end);
    // As in Team::for_each_member, the spare teams of a warp repeat the last copy.
#pragma unroll 1
    for (int first = warp_in_block() * kWarp / kLanes; first < kCopies; first += kThreads / kLanes) {
      const int copy = first + threadIdx.x % kWarp / kLanes;
      TimeLoop(interval, team, u64(blockIdx.x) * kCopies + min(copy, kCopies - 1), copy < kCopies).run();
    }
    __syncthreads();
    if (interval.chunk.end < qr_t) return;
    BlockQr(launch.qr, times.request_at(qr_t)).run();
    __syncthreads();
    interval.chunk.t = qr_t;
    interval.batch.orbit_buffer ^= 1;
  }
}

}  // namespace gcmap::kernels
