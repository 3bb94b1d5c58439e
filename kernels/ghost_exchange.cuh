// Fills the ghost cells of the edge rows in shared memory (see neighbours.cuh), for a team of several blocks. Each
// block passes its first edge to the block before it on the ring, and its last edge to the block after it.
//
// This happens during the reduction of the update pass, in the same way as the exchange of the partial results
// (block_reducer.cuh). So it adds almost nothing to the time that the blocks wait, and it needs no fence.
#pragma once

#include "kernels/neighbours.cuh"

namespace gcmap::kernels {

// A block's place on the ring of its team's blocks. Each has at least kHaloWidth maps.
class BlockOnRing {
 public:
  static constexpr int kCells = kHaloValues * 2 * kHaloWidth;

  GCMAP_INLINE explicit BlockOnRing(const OnChipLaunch& launch)
      : maps_(u32(launch.batch.own_maps)), blocks_(launch.blocks_per_team), block_(blockIdx.x % blocks_) {}

  GCMAP_INLINE u32 block() const { return block_; }
  GCMAP_INLINE u32 before() const { return (block_ == 0 ? blocks_ : block_) - 1; }
  GCMAP_INLINE u32 after() const { return block_ + 1 == blocks_ ? 0 : block_ + 1; }

  // One of the kCells values that a block sends.
  struct Cell {
    int number;
    GCMAP_INLINE int index() const { return number / (2 * kHaloWidth); }
    GCMAP_INLINE bool is_of_last_edge() const { return number % (2 * kHaloWidth) >= kHaloWidth; }
    GCMAP_INLINE int place() const { return number % kHaloWidth; }
  };

  // The block's last threads take the cells, because its first ones are busy with the reduction.
  template <class Visit>
  GCMAP_INLINE static void for_each_cell(Visit visit) {
    GCMAP_FOR (k, int(divide_up(kCells, kThreads))) {
      const int number = (k + 1) * kThreads - 1 - int(threadIdx.x);
      if (number < kCells) visit(Cell{number});
    }
  }

  GCMAP_INLINE double value_of(Cell cell, u64 t) const {
    const EdgeRow row = row_of(block_, cell, t);
    return row.values[cell.place() + (cell.is_of_last_edge() ? int(row.length) - kHaloWidth : 0)];
  }
  // Where the cell goes in the shared memory of `receiver`.
  GCMAP_INLINE double* ghost_of(Cell cell, u64 t, u32 receiver) const {
    const EdgeRow row = row_of(receiver, cell, t);
    return row.values + cell.place() + (cell.is_of_last_edge() ? -kHaloWidth : int(row.length));
  }

 private:
  GCMAP_INLINE EdgeRow row_of(u32 block, Cell cell, u64 t) const {
    return EdgeRow::in_shared(cell.index(), t, min(maps_ - block * kBlockMaps, u32(kBlockMaps)));
  }

  u32 maps_;
  u32 blocks_;
  u32 block_;
};

// For edges in global memory or a team of at most one block, where the writers of the edges fill the ghost cells.
template <BlockExchange L>
class GhostExchange {
 public:
  GCMAP_INLINE explicit GhostExchange(const OnChipLaunch& /*launch*/) {}

  // All threads of the block call these two, just before and just after BlockReducer::roots.
  GCMAP_INLINE void begin(u64 /*t*/) {}
  GCMAP_INLINE void end() {}
};

// Through mailboxes in global memory. The __syncthreads() of the reduction then makes the ghost cells visible.
template <>
class GhostExchange<BlockExchange::grid> {
 public:
  GCMAP_INLINE explicit GhostExchange(const OnChipLaunch& launch) : launch_(launch) {}

  GCMAP_INLINE void begin(u64 t) {
    ++round_;
    if (threadIdx.x / kWarp * kWarp + kWarp + BlockOnRing::kCells <= kThreads) return;
    const BlockOnRing ring(launch_);
    const auto mailbox = [&](u32 block, BlockOnRing::Cell cell) {
      const u32 of_grid = blockIdx.x - ring.block() + block;
      return launch_.edge_mailboxes + ((of_grid * 2 + round_ % 2) * kMailboxWords + 2 * cell.number);
    };
    BlockOnRing::for_each_cell([&](BlockOnRing::Cell cell) {
      const double value = ring.value_of(cell, t);
      const u64 tag = u64(round_) << 32;
      asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(mailbox(ring.block(), cell)),
                   "l"(tag | u32(__double2loint(value))), "l"(tag | u32(__double2hiint(value)))
                   : "memory");
    });
    BlockOnRing::for_each_cell([&](BlockOnRing::Cell cell) {
      const u64* words = mailbox(cell.is_of_last_edge() ? ring.before() : ring.after(), cell);
      u64 low;
      u64 high;
      do {
        asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(low), "=l"(high) : "l"(words) : "memory");
      } while (low >> 32 != round_ || high >> 32 != round_);
      *ring.ghost_of(cell, t, ring.block()) = __hiloint2double(int(high), int(low));
    });
    __syncwarp();
  }
  GCMAP_INLINE void end() {}

 private:
  static constexpr u32 kMailboxWords = edge_mailbox_words(kHaloValues, kHaloWidth);

  const OnChipLaunch& launch_;
  u32 round_ = 0;
};

#if __CUDA_ARCH__ >= 900
// By stores into the other blocks' shared memory, where an mbarrier counts the bytes that arrive. The constructor must
// be followed by a cluster barrier, such as that of BlockReducer's.
template <>
class GhostExchange<BlockExchange::cluster> {
 public:
  GCMAP_INLINE explicit GhostExchange(const OnChipLaunch& launch) : ring_(launch) {
    if (threadIdx.x < 2) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier(threadIdx.x)));
  }

  GCMAP_INLINE void begin(u64 t) {
    if (threadIdx.x == kThreads - 1) {
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier(round_)),
                   "r"(u32(BlockOnRing::kCells * sizeof(double)))
                   : "memory");
    }
    BlockOnRing::for_each_cell([&](BlockOnRing::Cell cell) {
      const u32 receiver = cell.is_of_last_edge() ? ring_.after() : ring_.before();
      asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(
                       address_in_block(receiver, shared_address(ring_.ghost_of(cell, t, receiver)))),
                   "l"(ieee::to_bits(ring_.value_of(cell, t))), "r"(address_in_block(receiver, barrier(round_)))
                   : "memory");
    });
  }
  GCMAP_INLINE void end() {
    while (!is_phase_complete(barrier(round_), round_ / 2 % 2)) continue;
    ++round_;
  }

 private:
  GCMAP_INLINE static u32 barrier(u32 round) {
    __shared__ u64 barriers[2];
    return shared_address(&barriers[round % 2]);
  }
  GCMAP_INLINE static u32 shared_address(const void* shared) { return u32(__cvta_generic_to_shared(shared)); }
  GCMAP_INLINE static u32 address_in_block(u32 block, u32 local) {
    u32 remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(local), "r"(block));
    return remote;
  }
  GCMAP_INLINE static bool is_phase_complete(u32 barrier, u32 phase) {
    u32 passed;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(passed)
                 : "r"(barrier), "r"(phase)
                 : "memory");
    return passed != 0;
  }

  BlockOnRing ring_;
  u32 round_ = 0;
};
#endif

}  // namespace gcmap::kernels
