// The top of the reduction tree in the on-chip kernels. The blocks of a team (see team.cuh) exchange their partial
// results, and every thread gets the root. One such exchange is a round, and it is also a barrier for the team.
//
// Each block publishes its nodes of the tree. Every block then waits for those of all blocks and combines them itself,
// so the root needs no broadcast. Each specialisation below says how it waits.
//
// The results go to two buffers, which alternate between rounds. Two are enough: a block cannot finish a round before
// all blocks have published theirs, so it is never more than one round ahead of another.
#pragma once

#include "kernels/cluster.cuh"
#include "kernels/mailbox.cuh"
#include "kernels/reduction_lanes.cuh"

namespace gcmap::kernels {

// Whether threads read global memory that other threads of their team wrote in the same launch: edges, the history of a
// field, or running sums. If so, a round must also make those writes visible.
constexpr bool kUsesGlobalExchange = (kHaloValues > 0 && !kEdgesInShared) || model::kHasDelays || kWindows > 0;

// Calls work(job) for each of Jobs jobs, in one warp of the block.
template <int Jobs, class Work>
GCMAP_INLINE void share_among_warps(u32 warp, Work work) {
  if constexpr (Jobs <= kWarps) {
    if (Jobs == kWarps || warp < Jobs) work(Jobs == 1 ? 0 : warp);
  } else {
#pragma unroll 1
    for (u32 job = warp; job < Jobs; job += kWarps) work(job);
  }
}

// For a team of at most one block, whose partial result is already the root.
template <BlockExchange L>
class BlockReducer {
 public:
  GCMAP_INLINE BlockReducer(const OnChipLaunch& /*launch*/, u32 /*warp*/) {}

  // block_node(k, n) returns the block's n-th node of reduction k. A whole warp must call it, with the k that
  // ReductionLanes gives each lane. All threads of the block call `roots`, straight after a __syncthreads().
  template <int P, class BlockNode>
  GCMAP_INLINE Partials<P> roots(BlockNode block_node) {
    return ReductionLanes<P>::broadcast([&](int k) { return block_node(k, 0); });
  }

  GCMAP_INLINE static u32 rounds() { return 0; }
  GCMAP_INLINE void wait_before_exit() {}
};

// For any number of blocks of a cooperative launch. Each block writes to its mailbox (see mailbox.cuh), and polls the
// mailboxes of all blocks. With kUsesGlobalExchange, a fence before the write and one after the poll order the team's
// other global accesses.
//
// A poll takes about as long as everything else in a round. So the mailboxes are divided among all warps, and a thread
// issues all its polls before it waits for any. Polling delays stores to the same cache line, so no two blocks write to
// the same line.
template <>
class BlockReducer<BlockExchange::grid> {
 public:
  GCMAP_INLINE BlockReducer(const OnChipLaunch& launch, u32 warp)
      : blocks_(launch.blocks_per_team),
        warp_(warp),
        block_in_team_(blockIdx.x % blocks_),
        mailboxes_(launch.mailboxes + (blockIdx.x - block_in_team_) * 2 * kMailboxWords) {}

  template <int P, class BlockNode>
  GCMAP_INLINE Partials<P> roots(BlockNode block_node) {
    using Lanes = ReductionLanes<P>;
    constexpr int kParts = Polling<P>::kParts;
    SharedNodes<kParts>& parts = polled_parts<kParts>();
    ++round_;
    share_among_warps<kNodes * Lanes::kSets>(warp_, [&](u32 job) {
      const int k = Lanes::reduction(job / kNodes);
      const double node = block_node(k, job % kNodes);
      if (kUsesGlobalExchange && job < kNodes) __threadfence();
      write_mailbox_if(Lanes::is_first(job / kNodes), mailbox<P>(block_in_team_, job % kNodes, k), node, round_);
    });
    share_among_warps<kParts * Lanes::kSets>(warp_, [&](u32 job) {
      const int k = Lanes::reduction(job / kParts);
      const double node = poll_mailboxes<P>(k, job % kParts, kUsesGlobalExchange && job < kParts);
      store_shared_if(Lanes::is_first(job / kParts), &parts.of[k][job % kParts], node);
    });
    __syncthreads();
    return Lanes::broadcast([&](int k) { return Lanes::template root<kParts>(k, parts.of[k]); });
  }

  GCMAP_INLINE u32 rounds() const { return round_; }
  GCMAP_INLINE void wait_before_exit() {}

 private:
  static constexpr u32 kMailboxWords = mailbox_words(kNodes * model::kMaxReductions);

  // The team's nodes are divided into kParts parts. One warp polls a part for one set of reductions. There kLanes lanes
  // have each reduction, and each of them polls kPerLane consecutive nodes.
  template <int P>
  struct Polling {
    static constexpr int kLanes = min_of(kTeamNodes, ReductionLanes<P>::kLanesEach);
    static constexpr int kWarpsPerSet = at_least_one(kWarps / ceil_power_of_two(ReductionLanes<P>::kSets));
    static constexpr int kPerLane = min_of(at_least_one(kTeamNodes / kLanes / kWarpsPerSet), kMaxPolls);
    static constexpr int kParts = kTeamNodes / kLanes / kPerLane;
  };

  template <int Parts>
  GCMAP_INLINE static SharedNodes<Parts>& polled_parts() {
    __shared__ SharedNodes<Parts> storage;
    return storage;
  }

  template <int P>
  GCMAP_INLINE u64* mailbox(u32 block, u32 node, int k) const {
    return mailboxes_ + ((block * 2 + round_ % 2) * kMailboxWords + 2 * (node * Partials<P>::kCount + k));
  }

  template <int P>
  GCMAP_INLINE double poll_mailboxes(int k, u32 part, bool fences) const {
    using Lanes = ReductionLanes<P>;
    constexpr int kPerLane = Polling<P>::kPerLane;
    const u32 first = (part * Polling<P>::kLanes + Lanes::index() % Polling<P>::kLanes) * kPerLane;
    double nodes[kPerLane];
    bool is_missing[kPerLane];
    GCMAP_FOR (j, kPerLane) {
      nodes[j] = neutral(Lanes::kind(k));
      is_missing[j] = first + j < blocks_ * kNodes;
    }
    for (bool waits = true; waits; waits = __any_sync(kWholeWarp, waits)) {
      MailboxEntry entries[kPerLane];
      GCMAP_FOR (j, kPerLane)
        entries[j] = read_mailbox_if(is_missing[j], mailbox<P>((first + j) / kNodes, (first + j) % kNodes, k));
      waits = false;
      GCMAP_FOR (j, kPerLane) {
        if (is_missing[j]) nodes[j] = entries[j].value();
        is_missing[j] &= entries[j].is_older_than(round_);
        waits |= is_missing[j];
      }
    }
    if (fences) __threadfence();
    return Lanes::template root<kPerLane, Polling<P>::kLanes>(Lanes::kind(k), [&](int j) { return nodes[j]; });
  }

  u32 blocks_;
  u32 warp_;
  u32 block_in_team_;
  u64* mailboxes_;
  u32 round_ = 0;
};

#if __CUDA_ARCH__ >= 900
// For the blocks of a thread block cluster. Each block sends its partial results to every block (see cluster.cuh), and
// all threads wait for them. With kUsesGlobalExchange, a cluster barrier follows.
template <>
class BlockReducer<BlockExchange::cluster> {
 public:
  GCMAP_INLINE BlockReducer(const OnChipLaunch& launch, u32 warp)
      : blocks_(launch.blocks_per_team), warp_(warp), block_in_team_(blockIdx.x % blocks_) {
    inbox().arrivals.initialise();
    cluster_barrier();
  }

  template <int P, class BlockNode>
  GCMAP_INLINE Partials<P> roots(BlockNode block_node) {
    using Lanes = ReductionLanes<P>;
    constexpr int kSends = at_least_one(kTeamNodes / Lanes::kLanesEach);  // for each set of reductions
    const u32 buffer = round_ % 2;
    if (threadIdx.x == 0) inbox().arrivals.expect(round_, Partials<P>::kCount * blocks_);
    share_among_warps<kSends * Lanes::kSets>(warp_, [&](u32 job) {
      const int k = Lanes::reduction(job / kSends);
      const double node = block_node(k, 0);
      const u32 peer = job % kSends * Lanes::kLanesEach + Lanes::index();
      if (peer >= blocks_ || Lanes::is_spare(job / kSends)) return;
      inbox().arrivals.send(round_, peer, &inbox().nodes[buffer].of[k][block_in_team_], node);
    });
    inbox().arrivals.wait(round_);
    ++round_;
    const Partials<P> nodes = Lanes::broadcast(
        [&](int k) { return Lanes::template root<kTeamNodes>(k, inbox().nodes[buffer].of[k], int(blocks_)); });
    if (kUsesGlobalExchange) cluster_barrier();
    return nodes;
  }

  GCMAP_INLINE u32 rounds() const { return round_; }
  // A block must not exit while asynchronous stores from it, or to its shared memory, are still in flight.
  GCMAP_INLINE void wait_before_exit() { cluster_barrier(); }

 private:
  struct alignas(16) Inbox {
    SharedNodes<kTeamNodes> nodes[2];
    ArrivalCounter arrivals;
  };

  GCMAP_INLINE static Inbox& inbox() {
    __shared__ Inbox storage;
    return storage;
  }

  u32 blocks_;
  u32 warp_;
  u32 block_in_team_;
  u32 round_ = 0;
};
#endif

}  // namespace gcmap::kernels
