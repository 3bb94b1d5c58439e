// Lets the last of several blocks go on with the results of all of them, so that no further kernel is needed.
#pragma once

#include "kernels/definitions.cuh"

namespace gcmap::kernels {

// All threads of `blocks` blocks call this after they have written their results. It returns true in the last block,
// which can then read them all. `*finished` must be 0 before the first call, and is so again after the last.
GCMAP_INLINE bool is_last_to_finish(u32* finished, u32 blocks) {
  __syncthreads();
  bool is_last = false;
  if (threadIdx.x == 0) {
    u32 before = 0;
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;" : "=r"(before) : "l"(finished), "r"(blocks - 1) : "memory");
    is_last = before == blocks - 1;
  }
  return __syncthreads_or(int(is_last)) != 0;
}

}  // namespace gcmap::kernels
