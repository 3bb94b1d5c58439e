// The two on-chip kernels, "batched" and "resident". Both keep a member in registers and shared memory for a whole
// chunk of steps, and access its arrays in global memory only at the start and the end of the chunk. They differ only
// in the size of the team of threads that steps one member (see team.cuh).
//
// Each thread keeps the same maps throughout the chunk. In each pass it computes their terms, the team reduces them,
// and every thread then computes the fields for itself. The team's first warp also records the series (recorder.cuh).
//
// During the steps, the reductions are the only synchronisation (see Team::reduce). The reduction of the update pass
// also separates the writes of halo values from the neighbours' reads.
#pragma once

#include "kernels/non_finite.cuh"
#include "kernels/recorder.cuh"
#include "kernels/team.cuh"

namespace gcmap::kernels {

// The carried values of a thread's maps, which are all that it keeps of them from one pass to the next. They are in
// registers, except that the last kSharedGroups groups are in shared memory. A thread accesses only its own elements
// there, so this needs no barrier.
class ResidentState {
 public:
  // Calls visit(carry) with the carried values of one group. It may change them only if Writes is true.
  template <bool Writes, class Visit>
  GCMAP_INLINE void visit_carry(int tile, int group, Visit visit) {
    const int index = tile * kGroups + group;
    if (uses_registers(tile) && index < kRegisterGroups) return visit(registers_[index]);
    extern __shared__ double shared_state[];
    char* storage = reinterpret_cast<char*>(shared_state) + (index - kRegisterGroups) * kGroupBytes;
    model::Carry carry;
    copy_carry(carry, storage, [](auto& in_register, auto& shared) { in_register = shared; });
    visit(carry);
    if (Writes) copy_carry(carry, storage, [](auto& in_register, auto& shared) { shared = in_register; });
  }

  // Whether any of the tile is in registers.
  GCMAP_INLINE static bool uses_registers(int tile) { return tile * kGroups < kRegisterGroups; }

 private:
  static constexpr int kRegisterGroups = kTiles * kGroups - kSharedGroups;
  static constexpr int kGroupBytes = model::kCarryBytes * kRowsPerGroup * kThreads;

  template <class Assign>
  GCMAP_INLINE static void copy_carry(model::Carry& carry, char* storage, Assign assign) {
    carry.each([&]<class T>(PerMap<T>& values) {
      GCMAP_FOR (j, kRowsPerGroup) assign(values[j], reinterpret_cast<T*>(storage)[j * kThreads + threadIdx.x]);
      storage += sizeof(values) * kThreads;
    });
  }

  model::Carry registers_[at_least_one(kRegisterGroups)];
};

// One thread's part in stepping one member through one chunk.
class TimeLoop {
 public:
  GCMAP_INLINE TimeLoop(const OnChipLaunch& launch, Team& team, u64 member, bool active)
      : batch_(launch.batch),
        chunk_(launch.chunk),
        team_(team),
        member_(member),
        active_(active),
        system_(batch_, member),
        recorder_(batch_, chunk_, member, team.lane(), active && team.is_recorder(), first_new_t()),
        trajectory_rows_(chunk_.due.trajectories, chunk_.t),
        histogram_rows_(chunk_.due.histograms, first_new_t()) {}

  GCMAP_INLINE void run() {
    system_.load_history(scalar_state(), chunk_.t);
    // This pass takes no step. It loads the arrays at chunk_.t, and computes the carried and halo values from them.
    Partials<kUpdatePass> roots = update_pass(
        false, [&](const MapIndices& indices, const model::Carry&, model::Maps& maps) { load_all(maps, indices); });
    for (bool is_new_step = chunk_.includes_t;; is_new_step = true) {
      is_new_step ? finish_step(roots) : system_.load_fields(scalar_state());
      if (system_.scalars.t == chunk_.end) break;
      const model::Uniforms previous = system_.now;
      system_.begin(scalar_state(), system_.scalars.t + 1);
      roots = update_pass(system_.scalars.t == chunk_.end,
                          [&](const MapIndices& indices, const model::Carry& carry, model::Maps& maps) {
                            model::update(system_.constants, previous, indices, carry, maps);
                          });
    }
    recorder_.write_back(system_);
  }

 private:
  GCMAP_INLINE u64 first_new_t() const { return chunk_.includes_t ? chunk_.t : chunk_.t + 1; }
  GCMAP_INLINE double* scalar_state() const { return scalar_state_of(batch_, member_); }

  // Calls visit(indices, carry, terms) for each group of the thread's maps, and reduces the terms over the team.
  template <int P, bool Writes, class Visit>
  GCMAP_INLINE Partials<P> visit_maps(Visit visit) {
    return team_.reduce<P>([&](int tile) {
      const auto visit_group = [&](int group, const MapIndices& indices, model::Terms<P>& terms) {
        resident_.visit_carry<Writes>(tile, group, [&](model::Carry& carry) { visit(indices, carry, terms); });
      };
      const MapIndices indices = team_.tile(member_, active_, tile);
      return ResidentState::uses_registers(tile) ? reduce_tile<P, true>(indices, visit_group)
                                                 : reduce_tile<P, false>(indices, visit_group);
    });
  }

  // Calls get_maps(indices, carry, maps) for the arrays at the current t, and reduces the terms of the update pass.
  template <class GetMaps>
  GCMAP_INLINE Partials<kUpdatePass> update_pass(bool ends_chunk, GetMaps get_maps) {
    const int row = model::kTrajectories > 0 ? trajectory_rows_.row_at(chunk_.due.trajectories, system_.scalars.t) : -1;
    return visit_maps<kUpdatePass, true>(
        [&](const MapIndices& indices, model::Carry& carry, model::Terms<kUpdatePass>& terms) {
          model::Maps maps;
          get_maps(indices, carry, maps);
          if (__builtin_expect(ends_chunk | (row >= 0), false)) {
            if (row >= 0) record_trajectories(maps, indices, chunk_, row);
            if (ends_chunk) store_changed(maps, indices);
          }
          prepare(system_.constants, system_.now, indices, maps, carry, terms);
        });
  }

  // Computes the fields of the update pass, runs the later passes that are due, and records the step.
  GCMAP_INLINE void finish_step(const Partials<kUpdatePass>& roots) {
    system_.apply_reductions(roots);
    const bool are_histograms_due =
        model::kBins > 0 && histogram_rows_.row_at(chunk_.due.histograms, system_.scalars.t) >= 0;
    run_passes_from<kUpdatePass + 1>(are_histograms_due);
    if (team_.is_recorder()) recorder_.record(system_, are_histograms_due);
  }

  template <int P>
  GCMAP_INLINE void run_passes_from(bool are_histograms_due) {
    if constexpr (P < model::kPasses) {
      if (!runs_in_step(model::kPass[P].when, system_.scalars.t >= batch_.transient, are_histograms_due)) return;
      system_.apply_reductions(
          visit_maps<P, false>([&](const MapIndices& indices, const model::Carry& carry, model::Terms<P>& terms) {
            later_pass<P>(system_.constants, system_.now, indices, carry, terms);
          }));
      run_passes_from<P + 1>(are_histograms_due);
    }
  }

  const BatchView& batch_;
  const Chunk& chunk_;
  Team& team_;
  u64 member_;
  bool active_;
  SystemScalars system_;
  Recorder recorder_;
  ScheduleCursor trajectory_rows_;
  ScheduleCursor histogram_rows_;
  ResidentState resident_;
};

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    start_on_chip(const __grid_constant__ OnChipLaunch launch) {
  Team team(launch);
  team.for_each_member([&](u64 member, bool active) {
    SystemScalars system(launch.batch, member);
    system.apply_reductions(team.reduce<kStartPass>([&](int tile) {
      return reduce_tile<kStartPass, false>(
          team.tile(member, active, tile),
          [&](int, const MapIndices& indices, auto& terms) { initialise(system.constants, indices, terms); });
    }));
    if (active && team.is_recorder())
      system.initialise_scalar_state(scalar_state_of(launch.batch, member), team.lane());
  });
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    step_on_chip(const __grid_constant__ OnChipLaunch launch) {
  Team team(launch);
  team.for_each_member([&](u64 member, bool active) { TimeLoop(launch, team, member, active).run(); });
}

}  // namespace gcmap::kernels
