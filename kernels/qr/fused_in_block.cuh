// The batched kernel and the QR decomposition of in_block.cuh as one kernel, for systems so small that launching the
// two at every step would take longer than their work.
//
// A block has one system for a whole chunk. Its teams step the system's copies up to the next decomposition. After a
// barrier, the whole block orthonormalises their vectors. Both parts pass the state through global memory, where it
// stays in the caches, and they use the dynamic shared memory in turn.
#pragma once

#include "kernels/on_chip.cuh"
#include "kernels/qr/in_block.cuh"

namespace gcmap::kernels {

static_assert(kWarpTeam && kThreads == kQrThreads);

// The compiler must not know that this is the same in each round. It would compute all addresses before the time
// loop, and then have to keep them in local memory.
GCMAP_INLINE u32 system_of_block() {
  u32 system = 0;
  asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(system));
  return system;
}

GCMAP_INLINE void step_copies(const OnChipLaunch& launch, u32 system, u64 t, u64 end, u32 orbit_buffer) {
  OnChipLaunch steps = launch;
  steps.chunk.t = t;
  steps.chunk.end = end;
  steps.batch.orbit_buffer = orbit_buffer;
  Team team(steps);
  // As in Team::for_each_member, the spare teams of a warp repeat the last copy.
#pragma unroll 1
  for (int first = warp_in_block() * kWarp / kLanes; first < kCopies; first += kThreads / kLanes) {
    const int copy = first + threadIdx.x % kWarp / kLanes;
    step_member(steps, team, u64(system) * kCopies + min(copy, kCopies - 1), copy < kCopies);
    if (kCopies <= kThreads / kLanes) break;
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    step_with_qr(const __grid_constant__ qr::Fused<OnChipLaunch> launch) {
  const u64 end = launch.step.chunk.end;
  u32 orbit_buffer = launch.step.batch.orbit_buffer;
  for (u64 t = launch.step.chunk.t; t < end; orbit_buffer ^= 1) {
    const u64 qr_t = launch.qr.times.next_due(t + 1);
    step_copies(launch.step, system_of_block(), t, min(qr_t, end), orbit_buffer);
    if (qr_t > end) return;
    __syncthreads();
    t = qr_t;
    if (has_stopped_before(launch.step.batch, u64(system_of_block()) * kCopies, t)) return;
    BlockQr(launch.qr, launch.qr.times.request_at(t), system_of_block()).run();
    __syncthreads();
  }
}

}  // namespace gcmap::kernels
