// The two on-chip kernels, "batched" and "resident". Both keep a member in registers and shared memory for a whole
// chunk of steps, and access its arrays in global memory only at the start and the end of the chunk. They differ only
// in the size of the team of threads that steps one member (see team.cuh). The resident kernel can also take a member
// that is somewhat too large for the chip, and then streams the rest of it (see resident_state.cuh).
//
// Each thread keeps the same maps throughout the chunk. In each pass it computes their terms, the team reduces them,
// and every thread then computes the fields for itself. The team's first warp also records the series (recorder.cuh).
//
// During the steps, the reductions are the only synchronisation (see Team::reduce). The reduction of the update pass
// also separates the writes of edges from their reads (neighbours.cuh). Flushing a histogram's counts adds two
// barriers in each block, the replay of streamed tiles adds one to each step, and windows and populations add a few.
//
// A member that stops takes its last update at once, and its team ends the launch. If the team is part of a warp, it is
// idle until the others of the warp have ended too. `list_running` lets the next launch give its place to another.
#pragma once

#include "kernels/on_chip_populations.cuh"
#include "kernels/recorder.cuh"
#include "kernels/resident_state.cuh"
#include "kernels/state_search.cuh"
#include "kernels/stop.cuh"
#include "kernels/trajectories.cuh"
#include "kernels/window_tree.cuh"

namespace gcmap::kernels {

// One thread's part in stepping one member through one chunk. With IsFirstStep, the chunk is the step t = 0 alone.
template <bool IsFirstStep>
class TimeLoop {
 public:
  GCMAP_INLINE TimeLoop(const OnChipLaunch& launch, Team& team, u64 member, bool active, bool has_stopped)
      : batch_(launch.batch),
        chunk_(launch.chunk),
        team_(team),
        member_(member),
        active_(active),
        has_stopped_(has_stopped),
        system_(batch_, member),
        populations_(launch, team, member),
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
    IsFirstStep ? histograms_.go_to(chunk_.t) : system_.load_fields(scalar_state());
    populations_.restore_all(system_, !IsFirstStep);
    // This pass takes no step. It loads the arrays at chunk_.t, and computes the carried and halo values from them.
    // Its reduction is also the barrier after which the recorder may overwrite the histories.
    const Partials<kUpdatePass> roots = update_pass<kUpdatePass, false>(system_.now);
    if constexpr (IsFirstStep) {
      finish_step(roots, 0);
    } else {
      take_steps();
    }
    write_back();
    populations_.write_back();
    flush_counts([](int h) { return !model::kHistogram[h].has_series; });
  }

 private:
  // A block's 32-bit counts cannot overflow in this many steps.
  static constexpr int kMaxStepsCounted = min_of(1 << 14, (1U << 31) / ceil_power_of_two(kWarps * kTiles * kTile));

  GCMAP_INLINE u64 first_new_t() const { return IsFirstStep ? chunk_.t : chunk_.t + 1; }
  GCMAP_INLINE double* scalar_state() const { return scalar_state_of(batch_, member_); }

  // The step t = 0 has a kernel of its own, because starting in the middle of this loop would give it two entries. In
  // such a loop ptxas 13.0 can fail to reconverge a warp after the recorder's branches, and its shuffles go wrong.
  GCMAP_INLINE void take_steps() {
    while (true) {
      if constexpr (model::kLookahead > 1) take_predicted_steps();
      if (system_.scalars.t == chunk_.end) break;
      if constexpr (model::kStops) {
        if (__builtin_expect(warp_has_stopped_member(), false) && !end_stopped_members()) break;
        // The next step is a true sum only if no stop has interrupted the predicted ones.
        if (model::kLookahead > 1 && (system_.scalars.t + 1) % model::kLookahead != 0) continue;
      }
      if constexpr (kStages > 1) take_inner_stages();
      finish_step(take_step<kUpdatePass>(), 0);
    }
  }

  // Stores the part of the scalar state that is in registers.
  GCMAP_INLINE void write_back() {
    recorder_.write_back(system_.scalars.t);
    if (!recorder_.is_first_lane()) return;
    system_.store_fields(scalar_state());
    if (model::kStops && has_stopped_) scalar_state()[model::kStoppedAt] = double(system_.scalars.t);
  }

  GCMAP_INLINE bool warp_has_stopped_member() const { return model::kStops && __any_sync(kWholeWarp, has_stopped_); }

  // Takes the last update of those members of the warp that have stopped. Returns whether any other is left.
  GCMAP_INLINE bool end_stopped_members() {
    visit_maps<kNoSums, false>(system_.now, [&](const MapIndices& indices, const model::Carry& carry, bool) {
      model::Maps maps;
      model::last_update(system_.constants, system_.now, indices, carry, maps);
      if (has_stopped_) store_final(maps, indices);
      return Halves<kNoSums>{};
    });
    if (has_stopped_) {
      write_back();
      recorder_.deactivate();
      active_ = has_stopped_ = false;
    }
    return kLanes < kWarp && __any_sync(kWholeWarp, active_);
  }

  // P is kUpdatePass or kWithoutPeriodic.
  template <int P>
  GCMAP_INLINE Partials<P> take_step() {
    const model::Uniforms previous = begin_next(kStages - 1);
    histograms_.go_to(system_.scalars.t);
    return update_pass<P, true>(previous);
  }

  // Returns the uniforms of the present stage, and begins the next. The compiler leaves out the branches of the stages
  // that the argument cannot be.
  GCMAP_INLINE model::Uniforms begin_next(int stage) {
    system_.scalars.set_stage(stage);
    system_.now.set_stage(stage);
    const model::Uniforms previous = system_.now;
    system_.begin_next(scalar_state(), stage == kStages - 1 ? 0 : stage + 1);
    return previous;
  }

  // Takes the member from stage 0 to the last stage of its t.
  GCMAP_INLINE void take_inner_stages() {
#pragma unroll 1
    for (int stage = 0; stage < kStages - 1; ++stage) {
      __builtin_assume(stage != kStages - 1);
      system_.apply_reductions(update_pass<kWithoutPeriodic, true>(begin_next(stage)));
      finish_populations<kUpdatePass, When::every_step>();
      run_passes_from<kUpdatePass + 1, When::every_step>();
    }
  }

  // Takes the steps before the next true sum, as far as the chunk goes and no member stops. Unless they have reductions
  // or delays, the blocks do not wait for each other.
  GCMAP_INLINE void take_predicted_steps() {
    const int first = int(system_.scalars.t % model::kLookahead) + 1;
    const int count = int(min(u64(model::kLookahead - first), chunk_.end - system_.scalars.t));
    // Unrolling saves the branches on t, which matter only if a thread has few maps.
    if constexpr (model::kLookahead * kTiles <= 8 && !model::kStops) {
      GCMAP_FOR (steps_ahead, model::kLookahead)
        if (steps_ahead > 0 && u32(steps_ahead - first) < count)
          finish_step(take_step<kWithoutPeriodic>(), steps_ahead);
    } else {
#pragma unroll 1
      for (int step = 0; step < count && !warp_has_stopped_member(); ++step) finish_step(take_step<kWithoutPeriodic>());
    }
  }

  // Reduces the Halves<P> that visit(indices, carry, is_due) returns for each group of the thread's maps. The carried
  // values are those of the last update pass, and `uniforms` those of its t. `is_due` says that the maps are streamed,
  // and that a step must store them. `is_finished` says that the fields will be computed from the results.
  template <int P, bool Writes, class Visit>
  GCMAP_INLINE Partials<P> visit_maps(const model::Uniforms& uniforms, Visit visit, bool is_finished = true) {
    return team_.reduce<P>(
        [&]<Place Where>(int tile, In<Where>) {
          const auto halves_of = [&](int group, const MapIndices& indices) {
            if constexpr (Where != Place::global) {
              return resident_.visit_carry<Where, Writes>(
                  tile, group, [&](model::Carry& carry) { return visit(indices, carry, false); });
            } else {
              model::Carry carry = streamed_.carry(system_.constants, uniforms, tile, indices);
              return visit(indices, carry, streamed_.is_due(tile));
            }
          };
          return fold_tile<P, Where == Place::registers>(team_.tile(member_, active_, tile),
                                                         phase_of(system_.scalars.substep()), halves_of);
        },
        system_.scalars.substep(),
        [&] {
          if (is_finished) populations_.send_pieces<P>();
        });
  }

  // Gets the arrays at the current t, and reduces the terms of the update pass. With TakesStep, they are computed from
  // the carried values and the uniforms of the step before. Otherwise they are loaded.
  template <int P, bool TakesStep>
  GCMAP_INLINE Partials<P> update_pass(const model::Uniforms& previous) {
    constexpr bool kIsWholeStep = kStages == 1 || P == kUpdatePass;
    if constexpr (kIsWholeStep && model::kRecordedArrays + model::kRecordedFormulas > 0)
      trajectory_row_ = trajectory_rows_.row_at(chunk_.due.trajectories, system_.scalars.t);
    const bool ends_chunk = kIsWholeStep && TakesStep && system_.scalars.t == chunk_.end;
    const bool records = kIsWholeStep && trajectory_row_ >= 0;
    const bool records_formulas = model::kRecordedFormulas > 0 && records;
    const bool counts = kIsWholeStep && histograms_.any_in(kUpdatePass);
    // Replay needs to know which streamed tiles were stored, so they are not singled out for the trajectories.
    const bool stores_all = ends_chunk || (kStreamedTiles > 0 && records_formulas);
    if (TakesStep) StreamedTiles::remember(previous);
    const Partials<P> roots = visit_maps<P, true>(
        previous,
        [&](const MapIndices& indices, model::Carry& carry, bool is_due) {
          model::Maps maps;
          TakesStep ? model::update(system_.constants, previous, indices, carry, maps) : load_all(maps, indices);
          if (TakesStep && is_due) store_changed(maps, indices, system_.now.stage());
          if (__builtin_expect(ends_chunk | records | counts, false)) {
            if (records) record_arrays(maps, indices, chunk_, trajectory_row_);
            if (stores_all || (records_formulas && may_be_recorded(indices))) store_changed(maps, indices);
            if (counts) count<kUpdatePass>(indices, maps);
          }
          model::Terms<kUpdatePass> terms;
          prepare(system_.constants, system_.now, indices, maps, carry, terms);
          Halves<P> halves;
          if constexpr (P == kUpdatePass && model::kLookahead > 1) {
            model::terms_by_row(system_.constants, system_.now, indices, maps,
                                [&](auto terms_of_row) { halves.fold_row_by_row(indices, terms_of_row); });
          } else {
            halves.fold(indices, terms);
          }
          return halves;
        },
        TakesStep || IsFirstStep);
    if constexpr (Partials<P>::kCount == 0 && model::kHasDelays) team_.synchronise();
    if constexpr (kWindows > 0)
      scan_totals_in_block(batch_, member_, phase_of(system_.scalars.substep()), team_.warp(),
                           Team::synchronise_in_block);
    if (TakesStep) streamed_.count_step(stores_all);
    return roots;
  }

  // Computes the fields of the update pass, runs the later passes that are due, and records the step.
  // `steps_ahead` is t % kLookahead, if the caller knows that at compile time.
  template <int P>
  GCMAP_INLINE void finish_step(const Partials<P>& roots, auto... steps_ahead) {
    system_.apply_reductions(roots, steps_ahead...);
    finish_populations<kUpdatePass>();
    run_passes_from<kUpdatePass + 1>();
    has_stopped_ = active_ && stops(batch_, system_);
    if (team_.is_recorder()) {
      // A history of one or two values is read only by the next launch, so it needs only the last steps of this one.
      const bool next_may_be_last = model::kStops || system_.scalars.t + 1 == chunk_.end;
      if (recorder_.is_first_lane()) system_.store_fields(scalar_state(), next_may_be_last ? 2 : 3);
      recorder_.record(system_, histograms_);
    }
    flush_counts([&](int h) {
      const int row = histograms_.row(h);
      return row >= 0 && (model::kHistogram[h].has_series || (row + 1) % kMaxStepsCounted == 0);
    });
  }

  // `Last` is that of `run_passes_from`.
  template <int P, When Last = When::trajectories_due>
  GCMAP_INLINE void finish_populations() const {
    constexpr When kNext = model::kPass[P + 1].when;
    const bool has_next =
        P + 1 < model::kPasses && kNext <= Last && runs_in_step(kNext, system_.scalars.t >= batch_.transient);
    populations_.finish_pass<P>(system_, !has_next);
  }

  // It leaves out the passes that come after those of the kind Last.
  template <int P, When Last = When::trajectories_due>
  GCMAP_INLINE void run_passes_from() {
    if constexpr (P < model::kPasses && model::kPass[P].when <= Last) {
      constexpr When kWhen = model::kPass[P].when;
      if constexpr (kWhen == When::trajectories_due) {
        if (__builtin_expect(trajectory_row_ >= 0, false)) trajectory_pass();
      } else if constexpr (kWhen == When::histograms_due) {
        if (histograms_.any_in(P)) {
          visit_maps<P, false>(system_.now, [&](const MapIndices& indices, const model::Carry& carry, bool) {
            count<P>(indices, carry);
            return Halves<P>{};
          });
        }
      } else {
        // Nothing is due during the transient, so that ends the step.
        if (!runs_in_step(kWhen, system_.scalars.t >= batch_.transient)) return;
        system_.apply_reductions(
            visit_maps<P, false>(system_.now, [&](const MapIndices& indices, const model::Carry& carry, bool) {
              model::Terms<P> terms;
              model::later_pass<P>(system_.constants, system_.now, indices, carry, terms);
              Halves<P> halves;
              halves.fold(indices, terms);
              return halves;
            }));
        finish_populations<P, Last>();
      }
      run_passes_from<P + 1, Last>();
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
  bool has_stopped_;  // at the current t, so that its last update is due
  SystemScalars system_;
  BlockPopulations populations_;
  Recorder recorder_;
  ScheduleCursor trajectory_rows_;
  int trajectory_row_ = -1;  // the one that is due at the current t
  DueHistograms histograms_;
  ResidentState resident_;
  StreamedTiles streamed_;
};

// The whole warp must call this.
template <bool IsFirstStep = false>
GCMAP_INLINE void step_member(const OnChipLaunch& launch, Team& team, u64 member, bool active) {
  const double stop = stopped_at(launch.batch, member);
  active &= !is_before(stop, launch.chunk.t);
  if (model::kStops && !__any_sync(kWholeWarp, active)) return;
  TimeLoop<IsFirstStep>(launch, team, member, active, active && stop >= 0).run();
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    start_on_chip(const __grid_constant__ OnChipLaunch launch) {
  Team team(launch);
  team.for_each_member([&](u64 member, bool active) {
    SystemScalars system(launch.batch, member);
    const BlockPopulations populations(launch, team, member);
    populations.begin_start(system);
#pragma unroll 1
    for (int round = 1; round <= model::kStartRounds; ++round) {
      system.apply_reductions(team.reduce<kStartPass>(
          [&](int tile, auto /*place*/) {
            return reduce_rows<kStartPass, false>(
                team.tile(member, active, tile), [&](int, const MapIndices& indices, auto& terms) {
                  initialise(system.constants, system.scalars, indices, round == model::kStartRounds, terms);
                });
          },
          0, [&] { populations.send_pieces<kStartPass>(); }));
      populations.finish_pass<kStartPass>(system, round == model::kStartRounds);
    }
    if (active && team.is_recorder()) system.initialise_scalar_state(launch.batch, member, team.lane());
  });
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    step_on_chip(const __grid_constant__ OnChipLaunch launch) {
  Team team(launch);
  team.for_each_member([&](u64 member, bool active) { step_member(launch, team, member, active); });
}

extern "C" __global__ void __launch_bounds__(kThreads, kBlocksPerProcessor)
    first_step_on_chip(const __grid_constant__ OnChipLaunch launch) {
  Team team(launch);
  team.for_each_member([&](u64 member, bool active) { step_member<true>(launch, team, member, active); });
}

// Fills OnChipLaunch::running, whose count must be 0, with a thread for each member. Their order changes no result.
extern "C" __global__ void list_running(const __grid_constant__ OnChipLaunch launch) {
  const u64 member = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (model::kStops && member < launch.batch.members && !has_stopped_before(launch.batch, member, launch.chunk.t))
    launch.running[1 + atomicAdd(launch.running, 1)] = u32(member);
}

}  // namespace gcmap::kernels
