// How a block of an on-chip kernel runs population_step.cuh. Each block of a team does so for all populations, in a
// table of its own. The blocks exchange only the pieces of their nodes. They send those through mailboxes (mailbox.cuh)
// while they exchange the sums of the whole system, so the team meets no more often than without populations.
//
// The statistics of adjacent populations are far apart in global memory, so updating them there takes a separate write
// for each value. If their open sample batches are small, a block keeps those in shared memory during a launch.
#pragma once

#include "kernels/population_step.cuh"
#include "kernels/team.cuh"

namespace gcmap::kernels {

class BlockPopulations {
 public:
  GCMAP_INLINE BlockPopulations(const OnChipLaunch& launch, const Team& team, u64 member)
      : launch_(launch), team_(team), member_(member) {}

  GCMAP_INLINE void begin_start(const SystemScalars& system) const {
    for_each([&](const Population& own) { model::population_start_uniforms(system.constants, system.scalars, own); });
  }

  GCMAP_INLINE void restore_all(const SystemScalars& system, bool has_stepped) const {
    for_each([&](const Population& own) {
      restore(own, system, has_stepped);
      GCMAP_FOR (s, model::kPopulationSeries)
        if (owns_statistics()) own.open_sample_batch(s) = own.statistics(s).open;
    });
  }

  // After the last step of a launch.
  GCMAP_INLINE void write_back() const {
    if constexpr (kHasSharedStatistics) {
      for_each([&](const Population& own) {
        GCMAP_FOR (s, model::kPopulationSeries)
          if (owns_statistics()) own.statistics(s).open = own.open_sample_batch(s);
      });
    }
  }

  // The team's reduction of pass P calls this once the block's tiles are complete.
  template <int P>
  GCMAP_INLINE void send_pieces() const {
    if constexpr (kHasSeveralBlocks && kPassOf<P>.by_population > 0) {
      const u32 first_node = team_.block() * kNodes;
      const u32 nodes = u32(divide_up(launch_.batch.own_maps, kWarps * kTiles / kNodes * kTile));
      const u32* first_task = launch_.batch.populations.first_task_of_node;
      const u32 round = team_.rounds() + 1;
      run_tasks<P>(first_task[min(first_node, nodes)], first_task[min(first_node + kNodes, nodes)], leaves(),
                   [&](bool is_owner, int k, u32 slot, double piece) {
                     write_mailbox_if(is_owner, mailbox(round, k, slot), piece, round);
                   });
    }
  }

  // It must directly follow that reduction.
  template <int P>
  GCMAP_INLINE void finish_pass(const SystemScalars& system, bool ends_step) const {
    if constexpr (kPopulations > 0) {
      const Pieces pieces = last_level<P>();
      run_phases_from<0>(PopulationPass<P>{launch_.batch, launch_.chunk, member_, system, pieces, ends_step,
                                           team_.block() == 0, false});
    }
  }

 private:
  static constexpr bool kHasSeveralBlocks = kBlockExchange != BlockExchange::none;

  // A team with populations is at least a whole warp, and so is never idle (see Team::for_each_member).
  GCMAP_INLINE bool owns_statistics() const {
    return kHasSharedStatistics && team_.block() == 0 && is_first_copy(member_);
  }

  // The first barrier waits for those that still read the table for the member before.
  template <class Visit>
  GCMAP_INLINE void for_each(Visit visit) const {
    if constexpr (kPopulations > 0) {
      Team::synchronise_in_block();
#pragma unroll 1
      for (int p = int(threadIdx.x % (kWarps * kWarp)); p < kPopulations; p += kWarps * kWarp)
        visit(Population{launch_.batch, member_, p});
      __syncwarp();
      Team::synchronise_in_block();
    }
  }

  GCMAP_INLINE Pieces leaves() const {
    return population_leaves(launch_.batch, member_, team_.block() * kWarps * kTiles);
  }
  GCMAP_INLINE static Pieces pieces_of(const PieceLevel& level) {
    return {shared_tables() + kSharedPiecesOffset + level.slots_below * model::kMostPopulationReductions, level.slots};
  }

  // Rounds alternate between two buffers, as in BlockReducer.
  GCMAP_INLINE u64* mailbox(u32 round, int k, u32 slot) const {
    const u32 slots = launch_.piece_levels[0].slots;
    const u64 buffer = 2 * (blockIdx.x / launch_.blocks_per_team) + round % 2;
    return launch_.piece_mailboxes + buffer * mailbox_words(model::kMostPopulationReductions * slots) +
           2 * (k * slots + slot);
  }

  template <int P, class Store>
  GCMAP_INLINE void run_tasks(u32 begin, u32 end, Pieces below, Store store) const {
    // The first warps are the busiest with the sums of the whole system.
#pragma unroll 1
    for (u32 first = begin + (kWarps - 1 - team_.warp()) * kTasksPerWarp; first < end; first += kWarps * kTasksPerWarp)
      combine_pieces<P>(launch_.batch, first, end, below, store);
  }

  template <int P>
  GCMAP_INLINE void receive_pieces() const {
    const PieceLevel& level = launch_.piece_levels[0];
    const u32 round = team_.rounds();
#pragma unroll 1
    for (u32 first = team_.warp() * kWarp; first < level.tasks; first += kThreads) {
      const u32 task = first + threadIdx.x % kWarp;
      const u32 slot = launch_.batch.populations.tasks[min(task, level.tasks - 1)].result_slot;
      MailboxEntry entries[at_least_one(kPassOf<P>.by_population)];
      for (bool waits = true; waits; waits = __any_sync(kWholeWarp, waits)) {
        waits = false;
        GCMAP_FOR (k, kPassOf<P>.by_population) entries[k] = read_mailbox_if(true, mailbox(round, k, slot));
        GCMAP_FOR (k, kPassOf<P>.by_population) waits |= entries[k].is_older_than(round);
      }
      GCMAP_FOR (k, kPassOf<P>.by_population)
        store_shared_if(task < level.tasks, &pieces_of(level).of(k)[slot], entries[k].value());
    }
  }

  template <int P>
  GCMAP_INLINE Pieces last_level() const {
    if (kWarpTeam) __syncwarp();
    Pieces below = leaves();
    constexpr bool kMayHaveLevels =
        kPassOf<P>.by_population > 0 && (kHasSeveralBlocks || kTeamTiles > PieceTask::kLeaves);
    GCMAP_FOR (l, kMayHaveLevels ? OnChipLaunch::kMaxPieceLevels : 0) {
      if (l == launch_.piece_level_count) break;
      const PieceLevel& level = launch_.piece_levels[l];
      if (kHasSeveralBlocks && l == 0) {
        receive_pieces<P>();
      } else {
        run_tasks<P>(level.first_task, level.first_task + level.tasks, below,
                     [&](bool is_owner, int k, u32 slot, double piece) {
                       store_shared_if(is_owner, &pieces_of(level).of(k)[slot], piece);
                     });
      }
      Team::synchronise_in_block();
      below = pieces_of(level);
    }
    return below;
  }

  template <int Phase, int P>
  GCMAP_INLINE void run_phases_from(const PopulationPass<P>& pass) const {
    if constexpr (Phase < kPassOf<P>.population_phases) {
#pragma unroll 1
      for (int first = int(team_.warp()) * kPopulationsPerWarp; first < kPopulations;
           first += kWarps * kPopulationsPerWarp)
        pass.template run_phase<Phase>(first);
      Team::synchronise_in_block();
      run_phases_from<Phase + 1>(pass);
    }
  }

  const OnChipLaunch& launch_;
  const Team& team_;
  u64 member_;
};

}  // namespace gcmap::kernels
