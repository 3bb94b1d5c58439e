// The two on-chip kernels, "batched" and "resident". Both keep a member in registers and shared memory for a whole
// chunk of steps, and access its arrays in global memory only at the start and the end of the chunk. They differ only
// in the size of the team of threads that steps one member (see team.cuh).
//
// Each thread keeps the same maps throughout the chunk. In each pass it computes their terms, the team reduces them,
// and every thread then computes the fields for itself. The team's first warp also records the series (recorder.cuh).
//
// During the steps, the reductions are the only synchronisation (see Team::reduce). The reduction of the update pass
// also separates the writes of edges from their reads (neighbours.cuh). Flushing a histogram's counts adds two
// barriers.
#pragma once

#include "kernels/non_finite.cuh"
#include "kernels/recorder.cuh"
#include "kernels/team.cuh"
#include "kernels/trajectories.cuh"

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
    char* storage = dynamic_shared_memory() + kSharedCountBytes + (index - kRegisterGroups) * kGroupBytes;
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
        histograms_(chunk_, first_new_t()) {}

  GCMAP_INLINE void run() {
    system_.load_history(scalar_state(), chunk_.t);
    if constexpr (kSharedCounts > 0) {
      team_.shared_counts().clear();
      Team::synchronise_in_block();
    }
    if constexpr (kEdgesInShared) Team::synchronise_in_block();  // Others may still read the last member's edges.
    if (chunk_.includes_t) histograms_.go_to(chunk_.t);
    // This pass takes no step. It loads the arrays at chunk_.t, and computes the carried and halo values from them.
    Partials<kUpdatePass> roots = update_pass(
        false, [&](const MapIndices& indices, const model::Carry&, model::Maps& maps) { load_all(maps, indices); });
    for (bool is_new_step = chunk_.includes_t;; is_new_step = true) {
      is_new_step ? finish_step(roots) : system_.load_fields(scalar_state());
      if (system_.scalars.t == chunk_.end) break;
      const model::Uniforms previous = system_.now;
      system_.begin(scalar_state(), system_.scalars.t + 1);
      histograms_.go_to(system_.scalars.t);
      roots = update_pass(system_.scalars.t == chunk_.end,
                          [&](const MapIndices& indices, const model::Carry& carry, model::Maps& maps) {
                            model::update(system_.constants, previous, indices, carry, maps);
                          });
    }
    recorder_.write_back(chunk_.end);
    if (recorder_.is_first_lane()) system_.store_fields(scalar_state());
    flush_counts([](int h) { return !model::kHistogram[h].has_series; });
  }

 private:
  // A block has at most 2^17 maps, so a 32-bit count cannot overflow in this many steps.
  static constexpr int kMaxStepsCounted = 1 << 14;
  static_assert(u64(kWarps) * kTiles * kTile * kMaxStepsCounted <= ~0U);

  GCMAP_INLINE u64 first_new_t() const { return chunk_.includes_t ? chunk_.t : chunk_.t + 1; }
  GCMAP_INLINE double* scalar_state() const { return scalar_state_of(batch_, member_); }

  // Calls visit(indices, carry, terms) for each group of the thread's maps, and reduces the terms over the team.
  template <int P, bool Writes, class Visit>
  GCMAP_INLINE Partials<P> visit_maps(Visit visit) {
    return team_.reduce<P>(
        [&](int tile) {
          const auto visit_group = [&](int group, const MapIndices& indices, model::Terms<P>& terms) {
            resident_.visit_carry<Writes>(tile, group, [&](model::Carry& carry) { visit(indices, carry, terms); });
          };
          const MapIndices indices = team_.tile(member_, active_, tile);
          return ResidentState::uses_registers(tile) ? reduce_tile<P, true>(indices, visit_group)
                                                     : reduce_tile<P, false>(indices, visit_group);
        },
        system_.scalars.t);
  }

  // Calls get_maps(indices, carry, maps) for the arrays at the current t, and reduces the terms of the update pass.
  template <class GetMaps>
  GCMAP_INLINE Partials<kUpdatePass> update_pass(bool ends_chunk, GetMaps get_maps) {
    if constexpr (model::kRecordedArrays + model::kRecordedFormulas > 0)
      trajectory_row_ = trajectory_rows_.row_at(chunk_.due.trajectories, system_.scalars.t);
    const bool records = trajectory_row_ >= 0;
    const bool counts = histograms_.any_in(kUpdatePass);
    return visit_maps<kUpdatePass, true>(
        [&](const MapIndices& indices, model::Carry& carry, model::Terms<kUpdatePass>& terms) {
          model::Maps maps;
          get_maps(indices, carry, maps);
          if (__builtin_expect(ends_chunk | records | counts, false)) {
            if (records) record_arrays(maps, indices, chunk_, trajectory_row_);
            if (ends_chunk || (model::kRecordedFormulas > 0 && records && may_be_recorded(indices)))
              store_changed(maps, indices);
            if (counts) count<kUpdatePass>(indices, maps);
          }
          prepare(system_.constants, system_.now, indices, maps, carry, terms);
        });
  }

  // Computes the fields of the update pass, runs the later passes that are due, and records the step.
  GCMAP_INLINE void finish_step(const Partials<kUpdatePass>& roots) {
    system_.apply_reductions(roots);
    run_passes_from<kUpdatePass + 1>();
    if (team_.is_recorder()) {
      // A history of one or two values is read only by the next launch, so it needs only the last steps of this one.
      if (recorder_.is_first_lane()) system_.store_fields(scalar_state(), system_.scalars.t + 1 == chunk_.end ? 2 : 3);
      recorder_.record(system_, histograms_);
    }
    flush_counts([&](int h) {
      const int row = histograms_.row(h);
      return row >= 0 && (model::kHistogram[h].has_series || (row + 1) % kMaxStepsCounted == 0);
    });
  }

  template <int P>
  GCMAP_INLINE void run_passes_from() {
    if constexpr (P < model::kPasses) {
      constexpr When kWhen = model::kPass[P].when;
      if constexpr (kWhen == When::trajectories_due) {
        if (__builtin_expect(trajectory_row_ >= 0, false)) trajectory_pass();
      } else if constexpr (kWhen == When::histograms_due) {
        if (histograms_.any_in(P)) {
          visit_maps<P, false>([&](const MapIndices& indices, const model::Carry& carry, model::Terms<P>&) {
            count<P>(indices, carry);
          });
        }
      } else {
        // Nothing is due during the transient, so that ends the step.
        if (!runs_in_step(kWhen, system_.scalars.t >= batch_.transient)) return;
        system_.apply_reductions(
            visit_maps<P, false>([&](const MapIndices& indices, const model::Carry& carry, model::Terms<P>& terms) {
              model::later_pass<P>(system_.constants, system_.now, indices, carry, terms);
            }));
      }
      run_passes_from<P + 1>();
    }
  }

  // The update pass has stored the recorded maps for this one. Carrying their values would take registers at all steps.
  GCMAP_INLINE void trajectory_pass() const {
#pragma unroll 1
    for (int group = 0; group < kTiles * kGroups; ++group) {
      const MapIndices indices = team_.tile(member_, active_, group / kGroups).group(group % kGroups);
      if (!may_be_recorded(indices)) continue;
      model::Maps maps;
      load_stored(maps, indices);
      record_formulas(system_.constants, system_.now, maps, indices, chunk_, trajectory_row_);
    }
  }

  template <int P, class Source>
  GCMAP_INLINE void count(const MapIndices& indices, const Source& source) const {
    count_histograms<P>(
        system_.constants, system_.now, indices, source, team_.shared_counts(),
        [&](int h) { return histograms_.row(h) >= 0; }, [&](int h) { return histograms_.counts(h, member_); });
  }

  // Flushes each histogram h in shared memory for which is_wanted(h). That must be the same in all threads of a block.
  template <class IsWanted>
  GCMAP_INLINE void flush_counts(IsWanted is_wanted) const {
    bool any = false;
    GCMAP_FOR (h, model::kHistograms) any |= SharedCounts::holds(h) && is_wanted(h);
    if (!any) return;
    Team::synchronise_in_block();
    GCMAP_FOR (h, model::kHistograms)
      if (SharedCounts::holds(h) && is_wanted(h)) team_.shared_counts().flush(h, histograms_.counts(h, member_));
    Team::synchronise_in_block();
  }

  const BatchView& batch_;
  const Chunk& chunk_;
  Team& team_;
  u64 member_;
  bool active_;
  SystemScalars system_;
  Recorder recorder_;
  ScheduleCursor trajectory_rows_;
  int trajectory_row_ = -1;  // the one that is due at the current t
  DueHistograms histograms_;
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
