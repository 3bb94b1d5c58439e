// How the blocks of a thread block cluster pass values to each other: by asynchronous stores into the receiver's shared
// memory, where an mbarrier counts the bytes that arrive.
#pragma once

#include "kernels/shared/portable.hpp"

#if __CUDA_ARCH__ >= 900
namespace gcmap::kernels {

// All threads of the cluster call this. It also orders their accesses to global memory.
GCMAP_INLINE void cluster_barrier() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// Counts the values that a block receives in each round. It must be a __shared__ variable, so that it has the same
// address in every block. Rounds alternate between two mbarriers, since a sender can be one round ahead.
class ArrivalCounter {
 public:
  // All threads of the block call this. A cluster barrier must follow, before any block sends.
  GCMAP_INLINE void initialise() {
    if (threadIdx.x < 2) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier(threadIdx.x)));
  }

  // One thread of the receiving block calls this in each round.
  GCMAP_INLINE void expect(u32 round, u32 values) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier(round)),
                 "r"(values * u32(sizeof(double)))
                 : "memory");
  }

  // Stores `value` in the shared memory of `receiver`, at the address that `place` has in this block.
  GCMAP_INLINE void send(u32 round, u32 receiver, const double* place, double value) {
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(
                     address_in_block(receiver, shared_address(place))),
                 "l"(ieee::to_bits(value)), "r"(address_in_block(receiver, barrier(round)))
                 : "memory");
  }

  // Returns when all expected values have arrived.
  GCMAP_INLINE void wait(u32 round) {
    while (!has_ended(round)) continue;
  }

 private:
  GCMAP_INLINE bool has_ended(u32 round) {
    u32 passed;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(passed)
                 : "r"(barrier(round)), "r"(round / 2 % 2)
                 : "memory");
    return passed != 0;
  }
  GCMAP_INLINE static u32 shared_address(const void* shared) { return u32(__cvta_generic_to_shared(shared)); }
  GCMAP_INLINE static u32 address_in_block(u32 block, u32 local) {
    u32 remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(local), "r"(block));
    return remote;
  }
  GCMAP_INLINE u32 barrier(u32 round) const { return shared_address(&barriers_[round % 2]); }

  u64 barriers_[2];
};

}  // namespace gcmap::kernels
#endif
