// The top of the reduction tree in the on-chip kernels. The blocks of a team (see team.cuh) exchange their partial
// results, and every thread gets the root. One such exchange is a round, and it is also a barrier for the team.
//
// For each reduction, one warp of each block publishes the block's partial result. Every block then waits for those of
// all blocks and combines them itself, so the root needs no broadcast. Each specialisation below says how it waits.
//
// The results go to two buffers, which alternate between rounds. Two are enough: a block cannot finish a round before
// all blocks have published theirs, so it is never more than one round ahead of another.
#pragma once

#include "kernels/tree.cuh"

namespace gcmap::kernels {

// Whether threads read global memory that other threads of their team wrote in the same launch: edges, or the
// history of a field. If so, a round must also make those writes visible.
constexpr bool kUsesGlobalExchange = (kHaloValues > 0 && !kEdgesInShared) || model::kHasDelays;

// For a team of at most one block, whose partial result is already the root.
template <BlockExchange L>
class BlockReducer {
 public:
  GCMAP_INLINE BlockReducer(const OnChipLaunch& /*launch*/, u32 /*warp*/) {}

  // block_partial(k) returns this block's partial result of reduction k, and must be called by a whole warp. All
  // threads of the block call `roots`, straight after a __syncthreads().
  template <int P, class BlockPartial>
  GCMAP_INLINE Partials<P> roots(BlockPartial block_partial) {
    Partials<P> nodes;
    GCMAP_FOR (k, Partials<P>::kCount) nodes.value[k] = block_partial(k);
    return nodes;
  }

  GCMAP_INLINE void wait_before_exit() {}
};

// For any number of blocks of a cooperative launch. Each block writes to its mailbox in global memory (in practice, in
// L2), and polls the mailboxes of all blocks. Each 64-bit word of a mailbox holds half of a double and the number of
// the round, so one load returns the value and shows whether it is new. No separate flag or fence is needed for that.
// With kUsesGlobalExchange, a fence before the write and one after the poll order the team's other global accesses.
//
// The polls of one thread do not overlap in time, so different threads poll different mailboxes. Polling delays stores
// to the same cache line, so no two blocks write to the same line.
template <>
class BlockReducer<BlockExchange::grid> {
 public:
  GCMAP_INLINE BlockReducer(const OnChipLaunch& launch, u32 warp)
      : blocks_(launch.blocks_per_team),
        warp_(warp),
        block_in_team_(blockIdx.x % blocks_),
        mailboxes_(launch.mailboxes + (blockIdx.x - block_in_team_) * 2 * kMailboxWords) {}

  template <int P, class BlockPartial>
  GCMAP_INLINE Partials<P> roots(BlockPartial block_partial) {
    alignas(16) __shared__ double parts[Partials<P>::kCount][kParts];
    ++round_;
    GCMAP_FOR (k, Partials<P>::kCount) {
      if (warp_ == k * kParts % kWarps) write_mailbox(k, block_partial(k));
    }
    GCMAP_FOR (k, Partials<P>::kCount) {
#pragma unroll 1
      for (u32 part = (warp_ - k * kParts) % kWarps; part < kParts; part += kWarps) {
        const double node = poll_mailboxes(k, Partials<P>::kind(k), part);
        if (threadIdx.x % kWarp == 0) parts[k][part] = node;
      }
    }
    __syncthreads();
    Partials<P> nodes;
    GCMAP_FOR (k, Partials<P>::kCount) {
      nodes.value[k] = add_in_pairs<kParts>([&](int part) { return parts[k][part]; },
                                            [&](double a, double b) { return combine(Partials<P>::kind(k), a, b); });
    }
    return nodes;
  }

  GCMAP_INLINE void wait_before_exit() {}

 private:
  // The team's blocks are divided into kParts parts of kWidth blocks. One warp polls a part, with a lane for each
  // block.
  static constexpr int kWidth = kBlocks < kWarp ? kBlocks : kWarp;
  static constexpr int kParts = kBlocks / kWidth;
  static constexpr u32 kMailboxWords = mailbox_words(model::kMaxReductions);

  GCMAP_INLINE u64* mailbox(int k, u32 block) const {
    return mailboxes_ + (block * 2 + round_ % 2) * kMailboxWords + 2 * k;
  }

  GCMAP_INLINE void write_mailbox(int k, double node) const {
    const u64 tag = u64(round_) << 32;
    if (kUsesGlobalExchange && k == 0) __threadfence();
    if (threadIdx.x % kWarp != 0) return;
    asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(mailbox(k, block_in_team_)),
                 "l"(tag | u32(__double2loint(node))), "l"(tag | u32(__double2hiint(node)))
                 : "memory");
  }

  GCMAP_INLINE double poll_mailboxes(int k, Combine kind, u32 part) const {
    const u32 block = part * kWidth + threadIdx.x % kWidth;
    double node = neutral(kind);
    bool missing = block < blocks_;
    while (__any_sync(kWholeWarp, missing)) {
      if (!missing) continue;
      u64 low;
      u64 high;
      asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                   : "=l"(low), "=l"(high)
                   : "l"(mailbox(k, block))
                   : "memory");
      missing = low >> 32 != round_ || high >> 32 != round_;
      node = __hiloint2double(int(high), int(low));
    }
    if (kUsesGlobalExchange && k == 0) __threadfence();
    return combine_adjacent_lanes<kWidth>(kind, node);
  }

  u32 blocks_;
  u32 warp_;
  u32 block_in_team_;
  u64* mailboxes_;
  u32 round_ = 0;
};

#if __CUDA_ARCH__ >= 900
// For the blocks of a thread block cluster. Each block stores its partial results directly into the shared memory of
// every block. There an mbarrier counts the bytes that arrive, and all threads wait on it. With kUsesGlobalExchange, a
// cluster barrier follows, which orders the team's global accesses.
template <>
class BlockReducer<BlockExchange::cluster> {
 public:
  GCMAP_INLINE BlockReducer(const OnChipLaunch& launch, u32 warp)
      : blocks_(launch.blocks_per_team), warp_(warp), block_in_team_(blockIdx.x % blocks_) {
    if (threadIdx.x < 2)
      asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(&inbox().barrier[threadIdx.x])));
    cluster_barrier();
  }

  template <int P, class BlockPartial>
  GCMAP_INLINE Partials<P> roots(BlockPartial block_partial) {
    const u32 buffer = round_ % 2;
    const u32 barrier = shared_address(&inbox().barrier[buffer]);
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier),
                   "r"(u32(Partials<P>::kCount * sizeof(double)) * blocks_)
                   : "memory");
    }
    GCMAP_FOR (k, Partials<P>::kCount) {
      if (warp_ != k % kWarps) continue;
      const double node = block_partial(k);
      const u32 peer = threadIdx.x % kWarp;
      if (peer >= blocks_) continue;
      asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(
                       address_in_block(peer, shared_address(&inbox().node[buffer][k][block_in_team_]))),
                   "l"(ieee::to_bits(node)), "r"(address_in_block(peer, barrier))
                   : "memory");
    }
    while (!is_phase_complete(barrier, round_ / 2 % 2)) continue;
    ++round_;
    Partials<P> nodes;
    GCMAP_FOR (k, Partials<P>::kCount) {
      nodes.value[k] = WarpTree<kBlocks>::root(Partials<P>::kind(k), inbox().node[buffer][k], int(blocks_));
    }
    if (kUsesGlobalExchange) cluster_barrier();
    return nodes;
  }

  // A block must not exit while asynchronous stores from it, or to its shared memory, are still in flight.
  GCMAP_INLINE void wait_before_exit() { cluster_barrier(); }

 private:
  struct alignas(16) Inbox {
    double node[2][model::kMaxReductions][kBlocks];
    u64 barrier[2];
  };

  GCMAP_INLINE static Inbox& inbox() {
    __shared__ Inbox storage;
    return storage;
  }
  GCMAP_INLINE static u32 shared_address(const void* shared) { return u32(__cvta_generic_to_shared(shared)); }
  GCMAP_INLINE static u32 address_in_block(u32 block, u32 local) {
    u32 remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(local), "r"(block));
    return remote;
  }
  GCMAP_INLINE static void cluster_barrier() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  }
  GCMAP_INLINE static bool is_phase_complete(u32 barrier, u32 phase) {
    u32 passed;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(passed)
                 : "r"(barrier), "r"(phase)
                 : "memory");
    return passed != 0;
  }

  u32 blocks_;
  u32 warp_;
  u32 block_in_team_;
  u32 round_ = 0;
};
#endif

}  // namespace gcmap::kernels
