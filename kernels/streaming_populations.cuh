// The streaming kernels that run population_step.cuh, after those that finish the pass for the whole system. There is
// one for each level of pieces, and one for each phase.
#pragma once

#include "kernels/population_step.cuh"
#include "kernels/step_state.cuh"

namespace gcmap::kernels {

// Calls work(member, first) in each warp that has some of a member's `count` sums, `per_warp` from `first` on.
template <class Work>
GCMAP_INLINE void share_sums(const PopulationLaunch& launch, u32 count, u32 per_warp, Work work) {
  await_previous_kernel();
  allow_next_kernel();
  const u64 warp = u64(blockIdx.x) * (PopulationLaunch::kThreads / kWarp) + warp_in_block();
  const u32 warps = divide_up(count, per_warp);
  const u64 member = launch.pass.batch.members == 1 && warp < warps ? 0 : warp / warps;
  if (member < launch.pass.batch.members) work(member, u32(warp - member * warps) * per_warp);
}

GCMAP_INLINE Pieces pieces_of(const BatchView& batch, PieceLevelView level, u64 member) {
  if (level.values == nullptr) return population_leaves(batch, member, 0);
  return {level.values + member * model::kMostPopulationReductions * level.slots, level.slots};
}

template <int P>
GCMAP_INLINE void combine_level(const PopulationLaunch& launch) {
  const BatchView& batch = launch.pass.batch;
  share_sums(launch, launch.level.tasks, kTasksPerWarp, [&](u64 member, u32 first) {
    const PieceLevel& level = launch.level;
    combine_pieces<P>(batch, level.first_task + first, level.first_task + level.tasks,
                      pieces_of(batch, launch.below, member), [&](bool is_owner, int k, u32 slot, double piece) {
                        if (is_owner) pieces_of(batch, launch.above, member).of(k)[slot] = piece;
                      });
  });
}

template <int P, int Phase>
GCMAP_INLINE void run_population_phase(const PopulationLaunch& launch) {
  const BatchView& batch = launch.pass.batch;
  share_sums(launch, kPopulations, kPopulationsPerWarp, [&](u64 member, u32 first) {
    const StepState& state = step_state_of(launch.pass, member);
    SystemScalars system = state.system;
    system.scalars = state.open_steps[0];
    PopulationPass<P>{batch,
                      *launch.pass.chunk,
                      member,
                      system,
                      pieces_of(batch, launch.below, member),
                      launch.pass.ends_step,
                      true,
                      has_stopped_before(batch, member, system.scalars.t)}
        .template run_phase<Phase>(int(first));
  });
}

// Calls visit(population, system), with a thread for each population.
template <class Visit>
GCMAP_INLINE void visit_population(const BatchView& batch, Visit visit) {
  const u64 thread = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  const u64 member = thread / kPopulations;
  if (member < batch.members)
    visit(Population{batch, member, int(thread % kPopulations)}, SystemScalars(batch, member));
}

#define GCMAP_POPULATION_KERNEL(name)                                         \
  extern "C" __global__ void __launch_bounds__(PopulationLaunch::kThreads, 1) \
      name(const __grid_constant__ PopulationLaunch launch)

// Before the first round of the start pass.
GCMAP_POPULATION_KERNEL(begin_populations) {
  visit_population(launch.pass.batch, [](const Population& own, const SystemScalars& system) {
    model::population_start_uniforms(system.constants, system.scalars, own);
  });
}

// What `init_step_states` is for the whole system.
GCMAP_POPULATION_KERNEL(restore_populations) {
  visit_population(launch.pass.batch, [&](const Population& own, SystemScalars system) {
    system.load_before(scalar_state_of(own.batch, own.member), launch.pass.t);
    restore(own, system, launch.pass.t > 0);
  });
}

// The generated main file uses these macros for each pass with reductions, and for each of its phases.
// clang-format off
#define GCMAP_POPULATION_KERNEL_OF_PASS(P)                                            \
  namespace gcmap::kernels {                                                          \
  GCMAP_POPULATION_KERNEL(combine_pieces_##P) { combine_level<P>(launch); }           \
  }
#define GCMAP_POPULATION_KERNEL_OF_PHASE(P, Phase)                                                \
  namespace gcmap::kernels {                                                                      \
  GCMAP_POPULATION_KERNEL(populations_##P##_##Phase) { run_population_phase<P, Phase>(launch); }  \
  }
// clang-format on

}  // namespace gcmap::kernels
