// Fills the ghost cells of the edge rows in shared memory (see neighbours.cuh), for a team of several blocks. Each
// block passes its first edge to the block before it on the ring, and its last edge to the block after it.
//
// This happens during the reduction of the update pass, in the same way as the exchange of the partial results
// (block_reducer.cuh). So it adds almost nothing to the time that the blocks wait, and it needs no fence.
#pragma once

#include "kernels/cluster.cuh"
#include "kernels/mailbox.cuh"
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
      write_mailbox_if(true, mailbox(ring.block(), cell), ring.value_of(cell, t), round_);
    });
    BlockOnRing::for_each_cell([&](BlockOnRing::Cell cell) {
      const u64* words = mailbox(cell.is_of_last_edge() ? ring.before() : ring.after(), cell);
      MailboxEntry entry;
      do entry = read_mailbox_if(true, words);
      while (entry.is_older_than(round_));
      *ring.ghost_of(cell, t, ring.block()) = entry.value();
    });
    __syncwarp();
  }
  GCMAP_INLINE void end() {}

 private:
  static constexpr u32 kMailboxWords = mailbox_words(BlockOnRing::kCells);

  const OnChipLaunch& launch_;
  u32 round_ = 0;
};

#if __CUDA_ARCH__ >= 900
// By stores into the other blocks' shared memory. The constructor must be followed by a cluster barrier, such as that
// of BlockReducer's.
template <>
class GhostExchange<BlockExchange::cluster> {
 public:
  GCMAP_INLINE explicit GhostExchange(const OnChipLaunch& launch) : ring_(launch) { arrivals().initialise(); }

  GCMAP_INLINE void begin(u64 t) {
    if (threadIdx.x == kThreads - 1) arrivals().expect(round_, BlockOnRing::kCells);
    BlockOnRing::for_each_cell([&](BlockOnRing::Cell cell) {
      const u32 receiver = cell.is_of_last_edge() ? ring_.after() : ring_.before();
      arrivals().send(round_, receiver, ring_.ghost_of(cell, t, receiver), ring_.value_of(cell, t));
    });
  }
  GCMAP_INLINE void end() { arrivals().wait(round_++); }

 private:
  GCMAP_INLINE static ArrivalCounter& arrivals() {
    __shared__ ArrivalCounter storage;
    return storage;
  }

  BlockOnRing ring_;
  u32 round_ = 0;
};
#endif

}  // namespace gcmap::kernels
