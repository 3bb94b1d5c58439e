// How a block of an on-chip kernel runs population_step.cuh. Each block of a team does so for all populations, in a
// table of its own. So the team meets no more often than without populations.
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
    for_each([&](const Population& own) { restore(own, system, has_stepped); });
  }

  // It must follow the team's reduction of pass P.
  template <int P>
  GCMAP_INLINE void finish_pass(const SystemScalars& system, bool ends_step) const {
    if constexpr (kPopulations > 0) {
      const Pieces pieces = last_level<P>(system.scalars.substep());
      run_phases_from<0>(PopulationPass<P>{launch_.batch, launch_.chunk, member_, system, pieces, ends_step,
                                           team_.is_first_block(), false});
    }
  }

 private:
  static constexpr int kRounds = min_of(at_least_one(divide_up(kPopulations, kWarps* kSumsPerWarp)), kRowParts);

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

  template <int P>
  GCMAP_INLINE Pieces last_level(u64 substep) const {
    Pieces below{population_leaves<P>(launch_.batch, member_, substep), launch_.batch.populations.leaf_slots};
#pragma unroll 1
    for (u32 l = 0; kTeamTiles > PieceTask::kLeaves && kPassOf<P>.by_population > 0 && l < launch_.piece_level_count;
         ++l) {
      const PieceLevel& level = launch_.piece_levels[l];
      const Pieces above{shared_tables() + kSharedPiecesOffset + level.slots_below * model::kMostPopulationReductions,
                         level.slots};
#pragma unroll 1
      for (u32 first = team_.warp() * kSumsPerWarp; first < level.tasks; first += kWarps * kSumsPerWarp)
        combine_pieces<P>(launch_.batch, level, first, below, above);
      Team::synchronise_in_block();
      below = above;
    }
    return below;
  }

  template <int Phase, int P>
  GCMAP_INLINE void run_phases_from(const PopulationPass<P>& pass) const {
    if constexpr (Phase < kPassOf<P>.population_phases) {
      constexpr int kPerWarp = kRounds * kSumsPerWarp;
#pragma unroll 1
      for (int first = int(team_.warp()) * kPerWarp; first < kPopulations; first += kWarps * kPerWarp)
        pass.template run_phase<Phase, kRounds>(first);
      Team::synchronise_in_block();
      run_phases_from<Phase + 1>(pass);
    }
  }

  const OnChipLaunch& launch_;
  const Team& team_;
  u64 member_;
};

}  // namespace gcmap::kernels
